"""The one error that users are meant to read."""

from __future__ import annotations

import errno
from typing import Any, Callable


class Refusal(Exception):
    """Work cannot go on. The first line holds the cause and the remedy; evidence may follow."""

    def __init__(self, cause: str, remedy: str, evidence: str = "") -> None:
        self.cause, self.remedy = cause.rstrip(". "), remedy
        super().__init__(f"{self.cause}. {remedy}\n{evidence}".rstrip())


class Deferred(Exception):
    """Work has to wait, which is no failure. The text says for what."""


def refusal_of(error: OSError) -> Refusal:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Refusal(f"The disk under {error.filename or 'this work'} is full", "Make room, then run this again.")
    return Refusal(str(error), "Mend that, then run this again.")


def finish(module: Any, work: Callable[[], dict[str, Any]]) -> None:
    """End a module with the result of `work`, or with its refusal."""
    try:
        result = work()
    except Refusal as refusal:
        module.fail_json(msg=str(refusal))
    except OSError as error:
        module.fail_json(msg=str(refusal_of(error)))
    else:
        module.exit_json(**result)


def tail(text: str, lines: int = 15) -> str:
    return "\n".join(line[:400] for line in text.strip().splitlines()[-lines:])
