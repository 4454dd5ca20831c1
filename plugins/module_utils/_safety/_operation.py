"""The frame of all disruptive work on a node: detached from SSH, under the lock, between the site's hooks, audited."""

from __future__ import annotations

import json
import os
import traceback
from contextlib import contextmanager
from typing import Any, Callable, Dict, Iterator

from .._base import _state
from .._base._errors import Deferred, Refusal, tail
from .._base._process import run
from . import _lease

Result = Dict[str, Any]
COMMAND = {"type": "list", "elements": "str", "default": []}
HOOKS = {
    "type": "dict",
    "apply_defaults": True,
    "options": {
        "before": COMMAND,
        "after": COMMAND,
        "timeout": {"type": "int", "default": 600},
        "node": {"type": "str", "default": ""},
    },
}


class Reverted(Refusal):
    """The work failed, and the node is as it was before."""


def result(outcome: str, message: str, changed: bool = False, **more: Any) -> Result:
    failed = outcome in ("failed", "reverted")
    return {"outcome": outcome, "msg": message, "changed": changed, "failed": failed, **more}


def _attempt(work: Callable[[], Result]) -> Result:
    try:
        return work()
    except Deferred as reason:
        return result("deferred", str(reason))
    except Refusal as refusal:
        reverted = isinstance(refusal, Reverted)
        return result("reverted" if reverted else "failed", str(refusal), reverted)
    except Exception as error:
        return result("failed", f"{error}. Mend that, then run this again.\n{traceback.format_exc()}")


def _detached(work: Callable[[], Result]) -> Result:
    reading, writing = os.pipe()
    if os.fork() == 0:
        try:
            os.close(reading)
            os.setsid()
            os.chdir("/")
            for stream in (0, 1, 2):
                os.dup2(os.open(os.devnull, os.O_RDWR), stream)
            with os.fdopen(writing, "w") as answer:
                json.dump(_attempt(work), answer)
        finally:
            os._exit(0)
    os.close(writing)
    # The lease bounds this wait.
    with os.fdopen(reading) as answer:
        text = answer.read()
    ended = "The work on the node was killed or outlasted metax_lock_timeout. Run this again to finish or undo it."
    return json.loads(text) if text else result("failed", ended, True)


def perform(lease: dict[str, Any], purpose: str, work: Callable[[], Result]) -> Result:
    def audited() -> Result:
        with _lease.held(lease, purpose):
            _state.audit("begin", who=lease["owner"], what=purpose)
            done = _attempt(work)
            # Only the first line: the evidence under it is a program's output, and could hold a secret.
            _state.audit(done["outcome"], who=lease["owner"], what=purpose, said=done["msg"].partition("\n")[0])
            return done

    return _detached(audited)


def _hook(hooks: dict[str, Any], when: str, outcome: str = "") -> None:
    done = run(hooks[when], hooks["timeout"], {"METAX_NODE": hooks["node"], "METAX_OUTCOME": outcome})
    if not done.ok:
        cause = f"metax_rollout_{when}_command failed ({done.trouble or done.code}): {tail(done.output, 1)}"
        raise Refusal(cause, "Mend it, then run this again.", tail(done.output))


def resume(hooks: dict[str, Any], state: str, outcome: str) -> None:
    """Runs the second hook if it is due. A node that is left half-way stays drained."""
    record = _state.load(state)
    if record.get("drained") and not record.get("unfinished"):
        if hooks["after"]:
            _hook(hooks, "after", outcome)
        _state.update(state, drained=None)


@contextmanager
def drained(hooks: dict[str, Any], state: str) -> Iterator[None]:
    _state.update(state, drained=True)
    outcome = "failed"
    try:
        if hooks["before"]:
            _hook(hooks, "before")
        yield
        outcome = "passed"
    except (Deferred, Reverted) as error:
        outcome = "deferred" if isinstance(error, Deferred) else "reverted"
        raise
    finally:
        resume(hooks, state, outcome)
