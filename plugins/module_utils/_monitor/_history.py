"""What several samples can tell and one cannot: whether a finding lasts, and whether a counter grows. Pure."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field
from typing import Iterator, MutableMapping, Sequence

from .._gpu._findings import Finding, describe, finding
from .._gpu._gpu_checks import Gpu
from .._gpu._rdma import Port, name_of

GROWTH_SECONDS, BUCKET_SECONDS = 3600, 600
BY_GROWTH = ("ecc_correctable", "link_correctable", "retired_pages", "rdma_errors")
CHANGE_SECONDS, MOST_CHANGES, LONGEST_CHANGE = 7 * 86400, 200, 300
# Or a GPU that hovers about the fault level would have neither finding for long.
IMPLIED = {"temperature_critical": "temperature_high"}


def _key(item: Finding) -> str:
    return f"{item['code']} {item['bus_id'] or ''}".strip()


def _counters(gpu: Gpu, most_pages: float) -> Iterator[tuple[str, MutableMapping[str, int], str]]:
    """Each as its name and its place in the facts. Lost data and a worn-out card stay faults, so they are not here."""
    places = [(name, gpu["ecc"] or {}, name) for name in ("sram_correctable", "dram_correctable")]
    places += [(f"port{link['port']}", link, "correctable") for link in gpu["links"] or []]
    places += [("retired_pages", gpu, "retired_pages")] * ((gpu["retired_pages"] or 0) <= most_pages)
    for name, facts, key in places:
        if facts.get(key) is not None:
            yield f"{gpu['bus_id']}/{gpu['die'] or 0}/{name}", facts, key


def with_implied(findings: Sequence[Finding]) -> list[Finding]:
    implied = (finding(IMPLIED[item["code"]], "", item["bus_id"]) for item in findings if item["code"] in IMPLIED)
    return [*findings, *implied]


@dataclass
class History:
    # When health was last judged, and as what.
    when: float = 0
    status: str = "unknown"
    # By each finding's code and GPU: the samples in a row that had it, and the words of those that count.
    streaks: dict[str, int] = field(default_factory=dict)
    counted: dict[str, str] = field(default_factory=dict)
    # By each counter: its last value, and its growth as pairs of a time and a number.
    values: dict[str, int] = field(default_factory=dict)
    growth: dict[str, list[list[int]]] = field(default_factory=dict)
    # Pairs of a time and a text, oldest first.
    changes: list[tuple[int, str]] = field(default_factory=list)
    # The RDMA adapters that have been in use.
    adapters: list[str] = field(default_factory=list)
    # The last look at each job that has ended.
    jobs: dict[str, dict[str, object]] = field(default_factory=dict)

    def _grown(self, name: str, value: int, now: float) -> int:
        last = self.values.get(name, value)
        recent = {when: count for when, count in self.growth.pop(name, []) if now - GROWTH_SECONDS < when <= now}
        if value != last:
            bucket = int(now - now % BUCKET_SECONDS)
            # A counter that has fallen was reset.
            recent[bucket] = recent.get(bucket, 0) + (value - last if value > last else value)
        self.values[name] = value
        if recent:
            self.growth[name] = [list(pair) for pair in recent.items()]
        return sum(recent.values())

    def with_growth(self, gpus: Sequence[Gpu], most_pages: float, now: float) -> list[Gpu]:
        """The same facts, with the last hour's growth in the place of each counter."""
        grown = [copy.deepcopy(gpu) for gpu in gpus]
        for name, facts, key in [counter for gpu in grown for counter in _counters(gpu, most_pages)]:
            facts[key] = self._grown(name, facts[key], now)
        return grown

    def with_port_growth(self, ports: Sequence[Port], now: float) -> list[Port]:
        def grown(port: Port) -> dict[str, int]:
            return {key: self._grown(f"{name_of(port)}/{key}", value, now) for key, value in port["counters"].items()}

        return [{**port, "grown": grown(port)} for port in ports]

    def note(self, text: str, now: float) -> None:
        self.changes.append((int(now), text[:LONGEST_CHANGE]))

    def lasting(self, findings: Sequence[Finding], samples: int, now: float) -> list[Finding]:
        """Takes a sample's findings, and gives those that count. A probe that has failed counts at once."""
        # A sample that could not see everything does not show that a finding has gone.
        is_blind = any(item["severity"] == "unknown" for item in findings)
        unseen = {key: count for key, count in self.streaks.items() if is_blind and count >= samples}
        seen = map(_key, with_implied(findings))
        self.streaks = {**unseen, **{key: min(samples, self.streaks.get(key, 0) + 1) for key in seen}}
        found = [
            {**item, "message": item["message"] + " in the last hour" * (item["code"] in BY_GROWTH)}
            for item in findings
            if item["severity"] == "unknown" or self.streaks[_key(item)] >= samples
        ]
        counted = {key: text for key, text in self.counted.items() if key in self.streaks}
        counted.update({_key(item): describe(item) for item in found if _key(item) not in counted})
        for key in sorted(self.counted.keys() ^ counted.keys()):
            self.note(f"began: {counted[key]}" if key in counted else f"ended: {self.counted[key]}", now)
        self.counted = counted
        return found

    def trim(self, now: float) -> None:
        self.changes = [change for change in self.changes if change[0] > now - CHANGE_SECONDS][-MOST_CHANGES:]
