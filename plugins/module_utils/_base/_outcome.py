"""How an operation on a node ended."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple, Sequence


class Outcome(str, Enum):
    PASSED = "passed"
    # Check mode found work.
    PLANNED = "planned"
    # The container runs, but the node was busy, so it was not tested on the GPUs.
    UNVERIFIED = "unverified"
    DEFERRED = "deferred"
    # The same call goes on with the work once the node is back.
    REBOOTING = "rebooting"
    # The work failed, and the node is as it was before.
    REVERTED = "reverted"
    FAILED = "failed"

    @property
    def is_failure(self) -> bool:
        return self in (Outcome.REVERTED, Outcome.FAILED)


class Result(NamedTuple):
    outcome: Outcome
    # The first line is for the table and the audit log. A program's output may follow, which could hold a secret.
    msg: str
    changed: bool = False
    details: Sequence[str] | None = None

    def also(self, fact: str) -> Result:
        """The same result with one more fact on its first line."""
        first, separator, evidence = self.msg.partition("\n")
        return self._replace(msg=f"{first.rstrip('.')}; {fact}{separator}{evidence}")

    def as_dict(self) -> dict[str, object]:
        told = {"outcome": self.outcome.value, "msg": self.msg, "changed": self.changed}
        details = {} if self.details is None else {"details": list(self.details)}
        return {**told, "failed": self.outcome.is_failure, **details}
