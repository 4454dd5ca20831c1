"""Times work beside its baseline."""

import statistics
import time
from dataclasses import dataclass


@dataclass
class Row:
    work: str
    measured: float
    baseline: float
    target: float
    unit: str = "s"
    remark: str = ""

    def __str__(self):
        ratio = self.measured / self.baseline
        figures = f"{self.measured:.3g} {self.unit} | {self.baseline:.3g} {self.unit} | {ratio:.3g} | {self.target:g}"
        return f"| {self.work} | {figures} | {'met' if ratio <= self.target else 'MISSED'}{self.remark} |"


def timed(work):
    started = time.monotonic()
    work()
    return time.monotonic() - started


def medians(rounds, *samplers):
    """In turn, so that a change in the machine's load hits all alike."""
    samples = [[sampler() for sampler in samplers] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]
