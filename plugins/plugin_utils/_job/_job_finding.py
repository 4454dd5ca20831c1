"""Which nodes a job's name stands for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict, TypeVar

from ...module_utils._base._errors import Refusal
from .._report._table import names


class Part(TypedDict):
    """A node's record of a job."""

    id: str
    attempt: int
    hosts: list[str]
    running: bool


P = TypeVar("P", bound=Part)


@dataclass(frozen=True)
class Search:
    name: str
    action: str
    # Whether the operator has chosen the hosts with --limit, and has given the job's arguments.
    limited: bool
    has_arguments: bool


def jobs_among(parts: Mapping[str, P]) -> list[dict[str, P]]:
    """Nodes that share no folder may use one name for several jobs. A record that a later attempt outdates is none."""
    latest: dict[str, int] = defaultdict(int)
    for part in parts.values():
        latest[part["id"]] = max(latest[part["id"]], part["attempt"])
    jobs: dict[str, dict[str, P]] = defaultdict(dict)
    for host, part in sorted(parts.items(), key=lambda item: -item[1]["attempt"]):
        peers = [parts[peer]["attempt"] for peer in part["hosts"] if peer in parts]
        if part["running"] or part["attempt"] == max([latest[part["id"]], *peers]):
            jobs[part["id"]][host] = part
    return list(jobs.values())


def hosts_of(job: Mapping[str, Part]) -> list[str]:
    """In the order of their ranks."""
    return list(dict.fromkeys([*next(iter(job.values()))["hosts"], *job]))


def _meant(search: Search, jobs: Sequence[Mapping[str, Part]]) -> Sequence[Mapping[str, Part]]:
    running = [job for job in jobs if any(part["running"] for part in job.values())]
    if search.action == "stop" and (search.limited or not running):
        return jobs
    meant = running if running and search.action != "resume" else jobs
    if len(meant) > 1:
        places = " and on ".join(names(hosts_of(job)) for job in meant)
        raise Refusal(f"There are {len(meant)} jobs called {search.name}, on {places}", "Choose one with --limit.")
    return meant


def nodes_of(
    search: Search, hosts: Sequence[str], parts: Mapping[str, Part], unclear: Sequence[str], lost: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The job's nodes among the hosts, and those outside. `unclear` hosts could not say what they have."""
    resume = search.action == "resume"
    may_start = search.action == "supervise" or (resume and search.has_arguments)
    if may_start and (search.limited or not parts):
        return list(hosts), []
    if not parts and not unclear:
        silent = f", but {names(list(lost))} did not answer" * bool(lost)
        raise Refusal(f"There is no job {search.name} on these nodes{silent}", "jobs.yml lists the fleet's jobs.")
    own = list(dict.fromkeys(host for job in _meant(search, jobs_among(parts)) for host in hosts_of(job)))
    own, outside = [host for host in own or unclear if host in hosts], [host for host in own if host not in hosts]
    if outside and search.action == "watch":
        raise Refusal(f"Job {search.name} also has other nodes", f"Pass --limit {','.join(own + outside)}, or none.")
    return (list(hosts), []) if resume and outside else (own, outside)
