"""What is worth telling a chat, and the digest of all that differs from what it was last told. Pure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from ...module_utils._base._redact import redact
from ...module_utils._base._values import digest, printable
from .._core._outcome import Entry, State
from ._table import Rows, names

# WeCom takes the least, 2,048 bytes.
MOST_BYTES, LONGEST_LINE = 2000, 240
HEADING = "MetaX fleet"
# What a subject is taken to be until something else has been told.
USUAL = ""
BAD, OTHER, GOOD = range(3)


class Fact(NamedTuple):
    """How one subject stands. Only another `value` is news."""

    value: str
    rank: int
    # Facts that differ only in their names share a line.
    title: str
    name: str
    remark: str = ""


Facts = dict[str, Fact]


def _health(host: str, row: Entry) -> Fact | None:
    if row.state is State.UNREACHABLE:
        return Fact("unreachable", BAD, "Sick", host, "no answer")
    if "health" not in row.facts:
        return None
    health: Any = row.facts["health"] or {"status": "unknown", "findings": []}
    if health["status"] in ("healthy", "degraded"):
        return Fact(USUAL, GOOD, "Well again", host)
    severity = "fault" if health["status"] == "unhealthy" else "unknown"
    codes = ", ".join(sorted({item["code"] for item in health["findings"] if item["severity"] == severity}))
    remark = health["status"] + f": {codes}" * bool(codes)
    return Fact(remark, BAD, "Sick", host, remark)


def of_job(name: str, folder: str, state: str, attempt: int, reason: str) -> Facts:
    """The states are those of jobs.yml. A job's nodes may change, so it is known by its folder."""
    value = f"{state} {attempt}"
    if state in ("failed", "diverged", "stalled"):
        fact = Fact(value.replace("diverged", "failed"), BAD, f"Job {state}", name, reason)
    elif state == "succeeded":
        fact = Fact(value, GOOD, "Job finished", name, reason)
    elif state == "running":
        resumed = Fact(value, OTHER, "Job resumed", name, f"attempt {attempt}")
        fact = resumed if attempt > 1 else Fact(USUAL, OTHER, "Job runs again", name)
    else:
        return {}
    return {f"job {name} {folder}": fact}


def of_rollout(turns: Mapping[str, str], rows: Rows) -> Facts:
    """`turns` has the goal of each host that has had a turn in this run."""
    states: dict[str, list[str]] = defaultdict(list)
    for host, row in rows.items():
        if host in turns and row.state.is_bad:
            states["failed"].append(host)
        elif row.state in (State.HALTED, State.DEFERRED):
            states[row.state.value].append(host)
        elif host in turns:
            states["changed"].append(host)
    goal, failed = ", ".join(sorted(set(turns.values()))), states.get("failed")
    if not failed and "changed" not in states:
        return {}
    said = [f"{len(states[word])} {word}" for word in ("changed", "deferred", "halted") if word in states]
    said += [f"{names(failed)} failed: {rows[failed[0]].reason}"] if failed else []
    ending = "halted" if "halted" in states or "changed" not in states else "ended" if failed else "done"
    value = digest([goal, failed, states.get("changed")])
    return {"rollout": Fact(value, BAD if failed else GOOD, f"Rollout {ending}", goal, ", ".join(said))}


def of_rows(rows: Rows) -> Facts:
    facts: Facts = {}
    for host, row in rows.items():
        if health := _health(host, row):
            facts[f"health {host}"] = health
        if row.facts.get("quarantine"):
            facts[f"quarantine {host}"] = Fact("quarantined", BAD, "Quarantined", host)
        elif "quarantine" in row.facts:
            facts[f"quarantine {host}"] = Fact(USUAL, GOOD, "Out of quarantine", host)
        jobs: Any = row.facts.get("jobs", [])
        for job in (job for job in jobs if "folder" in job):
            facts |= of_job(job["name"], job["folder"], job["state"], job["attempts"], job["reason"])
    return facts


def untold(latest: Mapping[str, Fact], told: Mapping[str, str]) -> Facts:
    return {subject: fact for subject, fact in latest.items() if fact.value != told.get(subject, USUAL)}


def _lines(news: Mapping[str, Fact]) -> Iterator[tuple[str, int]]:
    """Each with the number of changes that it tells. Bad news comes first."""
    groups: dict[tuple[int, str, str], list[str]] = defaultdict(list)
    for fact in news.values():
        groups[fact.rank, fact.title, fact.remark].append(fact.name)
    for (_rank, title, remark), members in sorted(groups.items(), key=lambda item: (item[0][:2], -len(item[1]))):
        count = f" ({len(members)})" * (len(members) > 3)
        who = _cut(names(sorted(members)), LONGEST_LINE // 2)
        line = redact(printable(f"{title}{count}: {who}" + f" - {remark}" * bool(remark)), ())
        yield _cut(line, LONGEST_LINE), len(members)


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def message(news: Mapping[str, Fact], escape: Callable[[str], str]) -> str:
    lines, left = [HEADING], len(news)
    rest = "... and {} more changes; run status.yml and jobs.yml"
    for line, count in _lines(news):
        if len("\n".join([*lines, escape(line), rest.format(left)]).encode(errors="replace")) > MOST_BYTES:
            return "\n".join([*lines, rest.format(left)])
        lines, left = [*lines, escape(line)], left - count
    return "\n".join(lines)
