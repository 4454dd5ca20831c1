"""The gate: is anybody working on this node? Only a proven `idle` lets disruptive work through."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any, Iterable, Sequence

from .._base import _processes, _state
from .._base._errors import Deferred, Refusal, tail
from .._base._process import Completed, run
from .._base._processes import Process
from .._docker import _engine
from .._docker._labels import serves
from .._gpu import _hardware

ARGUMENT = {
    "type": "dict",
    "required": True,
    "options": {
        "container": {"type": "str", "required": True},
        "allowed_processes": {"type": "list", "elements": "str", "default": []},
        "command": {"type": "list", "elements": "str", "default": []},
        "timeout": {"type": "int", "default": 30},
        "gpus": {"type": "list", "elements": "str", "default": []},
        "forced": {"type": "bool", "default": False},
    },
}
NAME_LENGTH = 15  # The kernel keeps no more of a process's name.


@dataclass(frozen=True)
class Verdict:
    state: str
    reason: str
    forced: bool = False

    @property
    def passes(self) -> bool:
        return self.state == "idle" or self.forced

    def __str__(self) -> str:
        return f"{self.state}: {self.reason}"


def beyond_idle(members: Sequence[Process], init_pid: int, server: bool = False) -> list[Process]:
    """A container's processes, less its init and the command that init started first, with a server's workers."""
    children = sorted((item for item in members if item.parent == init_pid), key=lambda item: (item.started, item.pid))
    own = _processes.with_descendants(children[:1], members) if server else children[:1]
    return [item for item in members if item.pid != init_pid and item not in own]


def _some(processes: Sequence[Process]) -> str:
    more = f" and {len(processes) - 3} more" if len(processes) > 3 else ""
    return ", ".join(map(str, processes[:3])) + more


def decide(
    holders: Iterable[Process], in_container: Sequence[Process], site: Completed | None, policy: dict[str, Any]
) -> tuple[str, str]:
    allowed = {name[:NAME_LENGTH] for name in policy["allowed_processes"]}
    strangers = [item for item in holders if item.name not in allowed and item not in in_container]
    reasons = []
    if in_container:
        reasons.append(f"container {policy['container']} runs {_some(in_container)}")
    if strangers:
        reasons.append(f"a GPU is held by {_some(strangers)}")
    if site and site.code == 1:
        reasons.append(f"metax_busy_command says: {tail(site.output, 1) or 'busy'}")
    if reasons:
        return "busy", "; ".join(reasons)
    if site and not site.ok:
        return "unknown", f"metax_busy_command failed ({site.trouble or site.code}): {tail(site.output, 1)}"
    return "idle", "nothing uses the GPUs or the container"


def describe_hold(hold: dict[str, Any]) -> str:
    return f"held by {hold.get('who')} since {hold.get('when')}: {hold.get('why')}"


def _members(name: str, processes: Sequence[Process]) -> tuple[list[Process], list[Process]]:
    """A container's processes, and those of them that are work."""
    container = _engine.container(name) if _engine.is_present() else None
    if not container or not container["State"]["Running"]:
        return [], []
    members = [item for item in processes if item.is_in_container(container["Id"])]
    init_pid = container["State"]["Pid"]
    if init_pid not in [item.pid for item in members]:
        raise OSError(f"the processes of container {name} cannot be seen")
    if not container["HostConfig"].get("Init"):
        return members, members
    return members, beyond_idle(members, init_pid, serves(container))


def container_work(name: str, processes: Sequence[Process]) -> list[Process]:
    return _members(name, processes)[1]


def ask(policy: dict[str, Any]) -> Verdict:
    # The slow question comes first, so that the look at the processes is the freshest.
    site = run(policy["command"], policy["timeout"]) if policy["command"] else None
    try:
        if os.geteuid() != 0:
            raise OSError("only root can see every process")
        hold = _state.load("hold")
        if hold:
            return Verdict("busy", describe_hold(hold), policy["forced"])
        processes = list(_processes.living())
        devices = {node.stat().st_rdev for node in _hardware.device_nodes(policy["gpus"])}
        members, work = _members(policy["container"], processes)
        holders = [item for item in processes if devices and item not in members and item.holds_any(devices)]
        state, reason = decide(holders, work, site, policy)
    except (OSError, Refusal) as error:
        state, reason = "unknown", getattr(error, "cause", str(error))
    return Verdict(state, reason, policy["forced"])


def require(policy: dict[str, Any], **changes: Any) -> None:
    verdict = ask({**policy, **changes})
    if not verdict.passes:
        raise Deferred(str(verdict))
