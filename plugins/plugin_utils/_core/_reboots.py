"""Follows an operation through the reboots that it asks for."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress

from ansible.errors import AnsibleConnectionFailure

from ._answers import Result

# Once to make the change, and once to undo it.
MOST_REBOOTS = 2
PAUSE_SECONDS = 10


def _is_answer(done: Result, old_boot: str) -> bool:
    """A node on its way down gives failures without an outcome, or says that it is rebooting or locked."""
    if "outcome" not in done:
        return False
    return done.get("boot", old_boot) != old_boot or done["outcome"] not in ("rebooting", "deferred")


def _after_reboot(call_afresh: Callable[[], Result], old_boot: str, seconds: float) -> Result:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        time.sleep(PAUSE_SECONDS)
        with suppress(AnsibleConnectionFailure):
            done = call_afresh()
            if _is_answer(done, old_boot):
                return done
    raise AnsibleConnectionFailure(f"The node was not ready {seconds} s after its reboot; a rerun goes on from there.")


def follow(done: Result, call_afresh: Callable[[], Result], seconds: float, tell: Callable[[str], None]) -> Result:
    """`done` is the operation's first result, and `call_afresh` repeats it over a new connection."""
    for _count in range(MOST_REBOOTS):
        if done.get("outcome") == "rebooting":
            tell("rebooting")
            done = _after_reboot(call_afresh, done["boot"], seconds)
    if done.get("outcome") == "rebooting":
        return {**done, "outcome": "failed", "failed": True, "msg": "The node keeps rebooting. Run this again."}
    return done
