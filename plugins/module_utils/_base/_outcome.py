"""How an operation on a node ended."""

from __future__ import annotations

from enum import Enum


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
