"""What the operator has asked of a supervisor, and what it decides in a round."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from .._core._outcome import Entry
from .._core._settings import Variables
from .._job import _training
from .._job._training import Request
from ._views import Claim, Errand


@dataclass(frozen=True)
class Terms:
    name: str
    # Where a new job starts.
    hosts: list[str]
    spares: list[str]
    # None where the settings only name the job.
    request: Request | None
    output: str
    # The names in swift_train_env.
    variables: list[str]
    max_attempts: int
    stall_timeout: int
    wait: bool
    # This run's own.
    token: str
    accept_first: bool = False
    accept_on_trouble: bool = False

    @classmethod
    def read(cls, given: Variables, hosts: Sequence[str], groups: Mapping[str, Sequence[str]], token: str) -> Terms:
        named, name = given["swift_train_spares"], _training.job_name(given)
        for unknown in (item for item in named if item not in groups["all"] and item not in groups):
            cause = f"swift_train_spares names {unknown}, which is neither a host nor a group of the inventory"
            raise Refusal(cause, "Correct it.")
        spares = list(
            dict.fromkeys(host for item in named for host in ([item] if item in groups["all"] else groups[item]))
        )
        return given.fill(
            cls,
            "swift_train_",
            name=name,
            hosts=[host for host in hosts if host not in spares],
            spares=spares,
            request=_training.request(given),
            output=_training.output_of(given),
            variables=sorted(given.parsed("swift_train_env", _values.environment)),
            max_attempts=given.parsed("swift_train_max_attempts", _values.positive),
            token=token,
        )


@dataclass(frozen=True)
class Round:
    # The attempt that the errands are about. There is none before the first start.
    claim: Claim | None
    errands: dict[str, Errand] = field(default_factory=dict)
    # The row with which the run ends.
    end: Entry | None = None
    # For the operator, and seconds to let pass before the errands.
    news: str = ""
    pause: int = 0
    # The nodes that take the short form of acceptance before the errands. The next views have their results.
    trial: list[str] = field(default_factory=list)
