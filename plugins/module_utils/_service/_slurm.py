"""This node in Slurm. A drain is ours only while it bears the very reason that we gave it."""

from __future__ import annotations

import os
import re
from typing import ContextManager

from .._base import _state
from .._base._errors import Refusal, tail
from .._base._files import exclusively
from .._base._process import run

NONE, SLURM = "none", "slurm"
ARGUMENT = {"type": "str", "choices": [NONE, SLURM], "default": NONE}
OURS = "gpufleet.metax: "
WORK = f"{OURS}being changed"
OUT_OF_SERVICE = {"DRAIN", "DOWN", "FAIL"}
LOCK_SECONDS = 300


def alone() -> ContextManager[None]:
    """Slurm cannot change a state only if it is still as it was read, so our own processes take turns."""
    return exclusively(_state.lock_folder("scheduler"), LOCK_SECONDS)


class Node:
    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.name = self._own_name()

    def _ask(self, *argv: str) -> str:
        done = run(argv, self.timeout)
        if done.trouble == "unstartable":
            cause = f"metax_scheduler is slurm, but {argv[0]} is not on root's PATH"
            raise Refusal(cause, "Link it into /usr/local/bin, or set the variable only for Slurm's nodes.")
        if not done.ok:
            cause = f"Slurm's {argv[0]} failed ({done.trouble or done.code}): {tail(done.output, 1)}"
            raise Refusal(cause, "Mend Slurm, then run this again.")
        return done.stdout

    def _own_name(self) -> str:
        """By itself scontrol tries only the short name, and slurm.conf may have the full one."""
        host = os.uname().nodename
        names = self._ask("scontrol", "show", "aliases").split()
        names = names or self._ask("scontrol", "show", "aliases", host).split()
        if len(names) != 1:
            cause = f"Slurm has {len(names) or 'no'} nodes for the host {host}"
            raise Refusal(cause, "Correct slurm.conf, or set metax_scheduler only for Slurm's nodes.")
        return names[0]

    def jobs(self) -> list[str]:
        return self._ask("squeue", "--all", "--noheader", f"--nodelist={self.name}", "--format=%i").split()

    def reason(self) -> str | None:
        """Why the node is out of service, or None. A reason can outlive its drain, so the state decides."""
        shown = self._ask("scontrol", "--all", "show", "node", self.name)
        state = re.search(r"^ +State=(\S+)", shown, re.MULTILINE)
        if not state:
            raise Refusal(f"Slurm shows no state for the node {self.name}", f"Run 'scontrol show node {self.name}'.")
        if not OUT_OF_SERVICE.intersection(re.findall("[A-Z]+", state[1])):
            return None
        reason = re.search(r"^ +Reason=(.*?)( \[\S*@[^\]]*\])?$", shown, re.MULTILINE)
        return (reason and reason[1]) or "no reason is given"

    def set_reason(self, reason: str | None) -> None:
        """Drains the node, which lets its jobs run on. None resumes it."""
        change = ["state=drain", f"reason={reason}"] if reason else ["state=resume"]
        self._ask("scontrol", "update", f"nodename={self.name}", *change)

    def _rows(self, *options: str) -> list[list[str]]:
        shown = self._ask("sinfo", "--all", "--noheader", "--Node", *options)
        return [line.split("|", 1) for line in shown.splitlines() if "|" in line]

    def drained_for(self, start: str) -> set[str]:
        """The cluster's drained nodes whose reason starts so."""
        return {name for name, reason in self._rows("--states=drain", "--format=%N|%E") if reason.startswith(start)}

    def partitions(self) -> list[set[str]]:
        """The members of each partition that has this node."""
        found: dict[str, set[str]] = {}
        for name, partition in self._rows("--format=%N|%R"):
            found.setdefault(partition, set()).add(name)
        return [members for members in found.values() if self.name in members]


def kept_for(reason: str) -> str:
    return f"Slurm keeps the node out of service: {reason}"


def drain_for_work(timeout: float) -> None:
    """A node that is out of service already keeps its reason."""
    with alone():
        node = Node(timeout)
        if node.reason() is None:
            node.set_reason(WORK)


def resume_after_work(timeout: float) -> str | None:
    """Returns the reason for which the node stays out of service, if there is another."""
    with alone():
        node = Node(timeout)
        reason = node.reason()
        if reason != WORK:
            return reason
        node.set_reason(None)
        return None
