"""The steps on a node's record of releases, which converging and rolling back share."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._base import _values
from .._core._answers import Releases
from .._core._outcome import NextStep, State
from .._core._plan import Arguments, Plan, Step, operation


def hashes(name: str, items: Sequence[str]) -> list[str]:
    return [_values.matching(name, item, "[0-9a-f]{12}", "the release in status.yml, in quotes") for item in items]


def mark(arguments: Arguments, accept: Sequence[str] = (), reject: Sequence[str] = ()) -> Step:
    return operation("mark", name=arguments["name"], lease=arguments["lease"], accept=accept, reject=reject, stamp="")


def settle_first(record: Releases, arguments: Arguments, result: Plan) -> bool:
    """Whether a switch is under way or was cut off; nothing else can be decided until it is over."""
    if record["lock"]:
        result.tell(State.DEFERRED, record["lock"], NextStep("later"))
    elif record["cut_off"]:
        work = f"settle a switch of {arguments['name']} that was cut off"
        result.add("recover", operation("recover", **arguments), work)
    return bool(record["lock"] or record["cut_off"])


def prove(arguments: Arguments, result: Plan) -> None:
    """For a node that an operation has left unproven, and so drained."""
    result.add("launch", operation("recover", **arguments), f"prove {arguments['name']} and hand the node back")
