"""Hands a round's errands to the play's hosts, and brings back the views. Both go by the play's board."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from ...module_utils._base._errors import Refusal
from .._core._ledger import Board
from .._core._outcome import TESTED, Tested
from .._report._table import names
from ._views import Claim, Errand, View, Views

# About no host: what the round is about, and whether a watcher has news. About each host: its errand and its view.
ROUND, NEWS, ERRAND, VIEW = "round", "news", "errand", "view"
# So many rounds are laid out at once: few at first, since each costs a moment even after the end.
FEWEST_ROUNDS, MOST_ROUNDS = 4, 500
# What a deciding task registers once no round is left.
OVER = {"more": False, "visits": {}}


def batch(rounds_so_far: int) -> int:
    return min(max(FEWEST_ROUNDS, rounds_so_far // 2), MOST_ROUNDS)


def another_round(so_far: Mapping[str, int] | None, visits: Mapping[str, Sequence[str]]) -> dict[str, object]:
    """What a deciding task registers for a role's rounds.yml. `so_far` is what it registered last."""
    rounds = (so_far or {}).get("rounds", 0) + 1
    return {"more": True, "visits": visits, "rounds": rounds, "batch": batch(rounds)}


def hand_out(
    board: Board,
    about: Mapping[str, object],
    claim: Claim | None,
    errands: Mapping[str, Errand],
    carriers: Sequence[str],
    inventory: Sequence[str],
) -> dict[str, list[str]]:
    """Gives the nodes that each carrier is to visit. One outside --limit is visited by delegation."""
    unknown = [host for host in errands if host not in inventory]
    if unknown:
        raise Refusal(
            f"Job {about['name']} needs {names(unknown)}, which the inventory lacks", "Use the whole inventory."
        )
    board.take("", NEWS)
    board.pin("", ROUND, {**about, "claim": claim, "hosts": list(errands), "began": time.monotonic()})
    visits: dict[str, list[str]] = {host: [host] * (host in errands) for host in carriers}
    for host, errand in errands.items():
        board.pin(host, ERRAND, asdict(errand))
        board.take(host, VIEW)
        if host not in visits:
            # A short errand comes first, or it would wait for a watch to end.
            own = min(visits.values(), key=len)
            own.insert(len(own) if errand.seconds else 0, host)
    return visits


def views(board: Board) -> dict[str, View]:
    about = board.look("", ROUND) or {}
    silent = View(lost=True, said="it gave no answer", sign="")
    found = {host: board.look(host, VIEW) or silent for host in about.get("hosts", [])}
    name = f"{TESTED} {about.get('name')} {(about.get('claim') or {}).get('number')}"
    tested = results(board.look("", name) or {}, board.take("", TESTED) or {}, found)
    board.pin("", name, tested)
    return {host: view | View(tested=tested[host]) if host in tested else view for host, view in found.items()}


def results(known: Mapping[str, Tested], fresh: Mapping[str, Tested], seen: Views) -> dict[str, Tested]:
    """Of the acceptances since an attempt began. A quarantine takes a result's place, so that a person can clear it."""
    # A fault that every one of several nodes shows is more likely that of the test.
    if len(fresh) > 1 and all(item["kind"] in ("faulty", "slow") for item in fresh.values()):
        fresh = {host: Tested(kind="unproven", reason=item["reason"]) for host, item in fresh.items()}
    return {host: item for host, item in {**known, **fresh}.items() if not seen.get(host, {}).get("quarantine")}
