"""Polling with a deadline."""

import time
from collections.abc import Callable
from typing import TypeVar

from . import LabError

T = TypeVar("T")


def wait_for(what: str, attempt: Callable[[], T | None], seconds: float) -> T:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if result := attempt():
            return result
        time.sleep(0.3)
    raise LabError(f"Gave up after {seconds:g} s waiting for {what}.")
