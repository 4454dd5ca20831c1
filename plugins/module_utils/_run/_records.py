"""Swift's logging.jsonl. It is read from its end and at a fixed number of places, so its size does not matter."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from typing import Iterable, Iterator, NamedTuple

STEP, EVALUATION, TOTALS, FINAL = "step", "evaluation", "totals", "final"
CURVE_POINTS = 60
BLOCK = 1 << 18
# Only the final record is longer, by a history of all steps that nothing here needs.
LONGEST_LINE = 1 << 16
WINDOW = 1 << 14
SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


class Record(NamedTuple):
    kind: str
    # Megatron's final record has no step.
    step: int = 0
    total: int = 0
    megatron: bool = False
    # None is a value that is absent, which is not the same as NaN.
    loss: float | None = None
    grad_norm: float | None = None
    reward: float | None = None
    accuracy: float | None = None
    epoch: float | None = None
    left: str | None = None
    # Of a final record: the step of the last checkpoint that was begun.
    checkpoint: int | None = None


def seconds_of(left: str | None) -> int | None:
    parts = re.findall(r"(\d+)([dhms])", left or "")
    return sum(int(count) * SECONDS[unit] for count, unit in parts) if parts else None


def _record(fields: dict[str, object]) -> Record:
    def number(*keys: str) -> float | None:
        return next((float(str(fields[key])) for key in keys if fields.get(key) is not None), None)

    if "last_model_checkpoint" in fields:
        begun = re.search(r"checkpoint-(\d+)/?$", str(fields["last_model_checkpoint"]))
        checkpoint = int(begun[1]) if begun else None
        return Record(FINAL, int(number("global_step") or 0), 0, "global_step" not in fields, checkpoint=checkpoint)
    step, total = map(int, str(fields.get("global_step/max_steps") or fields["iteration"]).split("/"))
    loss, reward = number("loss", "loss/policy_avg"), number("reward", "objective/scores")
    kind = TOTALS if "train_runtime" in fields else EVALUATION if loss is None and reward is None else STEP
    return Record(
        kind,
        step,
        total,
        megatron="global_step/max_steps" not in fields,
        loss=loss,
        grad_norm=number("grad_norm"),
        reward=reward,
        accuracy=number("token_acc", "seq_acc", "acc", "rewards/accuracies"),
        epoch=number("epoch"),
        left=str(fields.get("remaining_time") or "") or None,
    )


def parse(lines: Iterable[bytes]) -> Iterator[Record]:
    """A line that a kill has torn, or that is still being written, is passed over."""
    for line in lines:
        history = re.search(rb',\s*"log_history"', line)
        with suppress(ValueError, KeyError, TypeError, OverflowError, RecursionError):
            # A power cut leaves zeros in place of what had not reached the disk.
            yield _record(dict(json.loads((line[: history.start()] + b"}" if history else line).strip(b"\0"))))


def lineage(newest_first: Iterable[Record]) -> Iterator[Record]:
    """The step records that led to the newest one, without those that a resume or a new start has replaced."""
    above = None
    for record in newest_first:
        if record.kind == STEP and (above is None or record.step < above):
            above = record.step
            yield record
            if above <= 1:
                return


class Log(NamedTuple):
    handle: int
    size: int

    def _read(self, begin: int, end: int) -> bytes:
        return os.pread(self.handle, end - begin, begin)

    def _lines_backwards(self, start: int) -> Iterator[bytes]:
        line_end = high = self.size
        while high > start:
            low = max(start, high - BLOCK)
            block = self._read(low, high)
            cut = block.rfind(b"\n")
            while cut >= 0:
                begin = low + cut + 1
                end = min(line_end, begin + LONGEST_LINE)
                yield block[cut + 1 : end - low] if end <= high else self._read(begin, end)
                line_end, cut = begin - 1, block.rfind(b"\n", 0, cut)
            high = low
        if line_end > start:
            yield self._read(start, min(line_end, start + LONGEST_LINE))

    def backwards(self, start: int = 0) -> Iterator[Record]:
        return parse(self._lines_backwards(start))

    def sample(self, rewarded: bool) -> list[Record]:
        """About CURVE_POINTS step records, evenly spread and newest first."""

        def steps(begin: int, end: int) -> Iterator[Record]:
            records = parse(self._read(begin, end).split(b"\n"))
            return (item for item in records if item.kind == STEP and (item.reward is not None or not rewarded))

        if self.size <= CURVE_POINTS * WINDOW:
            every = list(lineage(reversed(list(steps(0, self.size)))))
            return every[:: -(len(every) // CURVE_POINTS + 1)][::-1]
        places = [self.size * number // CURVE_POINTS for number in reversed(range(CURVE_POINTS))]
        return [item for item in (next(steps(place, place + WINDOW), None) for place in places) if item]
