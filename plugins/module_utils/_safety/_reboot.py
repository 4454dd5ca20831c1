"""Reboots a node in the middle of journalled work."""

from __future__ import annotations

import os
import time
from pathlib import Path

from .._base import _processes
from .._base._errors import Refusal, tail
from .._base._process import run, which
from .._base._versions import kernel_order
from ._journal import Journal

BOOT = Path("/boot")
# A node that is still up after this time is asked again.
SECONDS_TO_GO_DOWN = 300


class Rebooting(Exception):
    """The work goes on when it is called again after the boot."""


def _next_kernel() -> str:
    default = run(["grubby", "--default-kernel"], 30).stdout.strip() if which("grubby") else ""
    if "/vmlinuz-" in default:
        return default.rpartition("/vmlinuz-")[2]
    # Boot loaders take the newest kernel, unless they were told otherwise.
    kernels = [path.name[len("vmlinuz-") :] for path in BOOT.glob("vmlinuz-[1-9]*") if path.suffix != ".old"]
    return max([os.uname().release, *kernels], key=kernel_order)


def require_other_machine(controller: str | None) -> None:
    if controller == _processes.boot_id():
        raise Refusal("This node runs the controller, and is never rebooted", "Run the playbook from another machine.")


def check(controller: str | None) -> None:
    """Refuses a reboot that would end the run or change the kernel."""
    require_other_machine(controller)
    kernel = _next_kernel()
    if kernel != os.uname().release:
        raise Refusal(
            f"A reboot would probably change the kernel to {kernel}",
            "Boot it yourself first, and run site.yml to build the module for it; or remove it.",
        )


def request(journal: Journal) -> None:
    journal.note(boot=_processes.boot_id(), asked=time.time())
    # A moment later, so that the answer still reaches the controller.
    done = run(["systemd-run", "--on-active=3", "--timer-property=AccuracySec=1", "systemctl", "reboot"], 60)
    if not done.ok:
        raise Refusal(f"The reboot was refused: {tail(done.output, 1)}", "Reboot the node yourself.")
    raise Rebooting


def has_happened(journal: Journal) -> bool:
    return journal.entries.get("boot") not in (None, _processes.boot_id())


def is_under_way(journal: Journal) -> bool:
    entries = journal.entries
    return entries.get("boot") == _processes.boot_id() and time.time() - entries["asked"] < SECONDS_TO_GO_DOWN


def await_services() -> None:
    run(["systemctl", "is-system-running", "--wait"], 600)
