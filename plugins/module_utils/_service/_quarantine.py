"""A quarantine keeps new jobs off a faulty node until a person clears it. It never touches a job that runs."""

from __future__ import annotations

import random
import re
import time
from typing import Collection, Iterable, NamedTuple

from .._base import _state
from .._base._errors import Refusal
from . import _slurm

RECORD = "quarantine"
MARK = f"{_slurm.OURS}quarantine: "
# How its drain stands, under the record's key `drain`. Without a scheduler there is no such key.
DRAINED, CAPPED, FOREIGN, UNKNOWN = "drained", "capped", "foreign", "unknown"
IN_SLURM = {
    DRAINED: "drained in Slurm",
    CAPPED: "not drained in Slurm, since the cap is reached",
    FOREIGN: "Slurm has it out of service for another reason",
    UNKNOWN: "not known to be drained, since Slurm did not answer",
}
TRIES, PAUSE_SECONDS = 4, 2


class Cap(NamedTuple):
    """How many nodes Slurm may have drained for a quarantine: in the cluster, and as a share of a partition."""

    nodes: int = 4
    share: float = 0.1

    def allows(self, drained: Collection[str], partitions: Iterable[set[str]]) -> bool:
        """One node of a partition is always allowed."""
        counts = ((len(members.intersection(drained)), len(members)) for members in partitions)
        return len(drained) <= self.nodes and all(count <= 1 or count / size <= self.share for count, size in counts)


class Terms(NamedTuple):
    scheduler: str
    timeout: float
    cap: Cap


def current() -> dict[str, str] | None:
    return _state.load(RECORD) or None


def in_words(record: dict[str, str]) -> str:
    said = f"quarantined by {record.get('who')} since {record.get('when')}: {record.get('why')}"
    drain = IN_SLURM.get(record.get("drain", ""))
    return " ".join(said.split()) + (f" ({drain})" if drain else "")


def describe() -> str | None:
    record = current()
    return in_words(record) if record else None


def _reason(record: dict[str, str]) -> str:
    """Only what Slurm gives back unchanged."""
    return MARK + " ".join(re.findall(r"[\w.,:()/-]+", record.get("why", ""), re.ASCII))[:120].strip()


def _drain(node: _slurm.Node, reason: str, before: str | None, cap: Cap) -> bool:
    """Nodes that fall sick together all see room. So each counts again after its drain, and takes back one too many."""
    partitions = node.partitions()
    for _try in range(TRIES):
        if not cap.allows({node.name, *node.drained_for(MARK)}, partitions):
            return False
        if node.reason() != before:
            break
        node.set_reason(reason)
        if cap.allows({node.name, *node.drained_for(MARK)}, partitions):
            return True
        if node.reason() == reason:
            node.set_reason(before)
        time.sleep(random.uniform(0, PAUSE_SECONDS))
    return False


def _see_to_drain(record: dict[str, str], terms: Terms) -> str:
    node, reason = _slurm.Node(terms.timeout), _reason(record)
    before = node.reason()
    if before == reason:
        # Unless the record says so, this drain was cut off before its second count.
        if record.get("drain") == DRAINED or terms.cap.allows(node.drained_for(MARK), node.partitions()):
            return DRAINED
        node.set_reason(_slurm.WORK if record.get("over") else None)
        return CAPPED
    if before not in (None, _slurm.WORK):
        return FOREIGN
    _state.update(RECORD, drain=UNKNOWN, over=before)
    return DRAINED if _drain(node, reason, before, terms.cap) else CAPPED


def enforce(terms: Terms, is_faulty: bool) -> None:
    """Keeps a quarantined node drained. One that the cap has spared takes a free place only while its fault lasts."""
    if terms.scheduler != _slurm.SLURM or not current():
        return
    with _slurm.alone():
        record = current()
        if not record or (record.get("drain") == CAPPED and not is_faulty):
            return
        try:
            drain = _see_to_drain(record, terms)
        except Refusal:
            # A drain that was counted stays in Slurm while Slurm is silent.
            drain = DRAINED if _state.load(RECORD).get("drain") == DRAINED else UNKNOWN
        if drain != _state.load(RECORD).get("drain"):
            _state.update(RECORD, drain=drain)


def place(who: str, why: str) -> None:
    """An earlier quarantine stays as it is, and the audit log has both reasons."""
    with _slurm.alone():
        if not current():
            _state.update(RECORD, who=who, when=_state.now(), why=why)
        _state.try_audit(RECORD, who=who, said=why)


def clear(who: str, timeout: float, has_open_work: bool) -> str | None:
    """Returns the reason for which Slurm keeps the node out of service, if there is another."""
    with _slurm.alone():
        record, left = current(), None
        if record and "drain" in record:
            node = _slurm.Node(timeout)
            left = node.reason()
            if left == _reason(record):
                left = _slurm.WORK if has_open_work else None
                node.set_reason(left)
        _state.remove(RECORD)
        _state.try_audit("unquarantine", who=who, said=in_words(record or {}))
        return left
