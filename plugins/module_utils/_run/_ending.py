"""How a run ended, from its last records. An exit code alone is no evidence: a run that diverged exits 0."""

from __future__ import annotations

import math
from itertools import takewhile
from typing import Callable, Iterable, NamedTuple, Sequence

from ._checkpoints import RunArgs
from ._records import FINAL, STEP, TOTALS, Record

VERDICTS = {
    "finished": "succeeded",
    "on_purpose": "succeeded",
    "unasked": "failed",
    "nothing_learnt": "failed",
    "crashed": "failed",
    "diverged": "diverged",
    "unfinished": "unfinished",
    "unknown": "unknown",
}


class Attempt(NamedTuple):
    """What the last start of Swift has logged."""

    # Those with a place in the run, newest first.
    records: list[Record]
    final: Record | None

    @property
    def step(self) -> int | None:
        reached = [record.step for record in self.records[:1]]
        if self.final:
            reached += [self.final.step, self.final.checkpoint or 0]
        return max(reached, default=None)


def _precedes(earlier: Record, later: Record) -> bool:
    return earlier.step < later.step or (earlier.step == later.step and later.kind != STEP)


def last_attempt(newest_first: Iterable[Record]) -> Attempt:
    """Each start appends to the same log."""
    records: list[Record] = []
    final, late = None, 0
    for record in newest_first:
        if record.kind == FINAL:
            # A thread writes Megatron's step records, so the last ones may follow its final record.
            if final or (records and not (record.megatron and record.checkpoint == records[0].total)):
                break
            final, late = record, len(records)
        elif records and (record.kind == TOTALS or not _precedes(record, records[-1])):
            final = None if late == len(records) else final
            break
        elif final and not final.megatron and record.step > final.step:
            break
        else:
            records.append(record)
    return Attempt(records, final)


class Evidence(NamedTuple):
    attempt: Attempt
    total: int | None
    # The last step records, of earlier attempts too, newest first.
    recent: Sequence[Record]
    # Whether every step record of the run passes a test. It reads the log until one fails.
    throughout: Callable[[Callable[[Record], bool]], bool]
    # The run learns from a reward, so that its loss may be zero or negative.
    rewarded: bool
    settings: RunArgs
    # The steps of the checkpoints' folders, and of the newest whole one.
    saved: Sequence[int]
    whole: int | None
    exit_code: int | None


def _is_not_finite(value: float | None) -> bool:
    return value is not None and not math.isfinite(value)


def _hides_its_loss(record: Record, rewarded: bool) -> bool:
    """transformers logs a loss that is not a number as 0. A run that has learnt its data by heart is accurate."""
    gradient = record.grad_norm and math.isfinite(record.grad_norm)
    return not rewarded and record.loss == 0 and not gradient and not (record.accuracy or 0) > 0.5


def _has_diverged(seen: Evidence) -> bool:
    def is_lost(record: Record) -> bool:
        return _is_not_finite(record.loss) or _is_not_finite(record.reward) or _hides_its_loss(record, seen.rewarded)

    bad = list(takewhile(lambda record: is_lost(record) or _is_not_finite(record.grad_norm), seen.recent))
    # Swift skips one update whose gradient is not finite, and goes on unharmed.
    return len(bad) > 1 or any(map(is_lost, bad)) or (len(bad) == len(seen.recent) == 1 and _has_ended(seen))


def _has_ended(seen: Evidence) -> bool:
    return seen.exit_code is not None or bool(seen.attempt.final) or _has_totals(seen)


def _has_totals(seen: Evidence) -> bool:
    return any(record.kind == TOTALS for record in seen.attempt.records)


def _learnt_nothing(seen: Evidence) -> bool:
    def is_idle(record: Record) -> bool:
        return record.grad_norm == 0 if seen.rewarded else record.loss == 0 and record.grad_norm in (0, None)

    return bool(seen.recent) and all(map(is_idle, seen.recent)) and seen.throughout(is_idle)


def _streams_epochs(seen: Evidence) -> bool:
    megatron = seen.attempt.final and seen.attempt.final.megatron
    return bool(megatron and seen.settings.get("streaming") and seen.settings.get("num_train_epochs"))


def _ended_cleanly(seen: Evidence, step: int) -> bool:
    """The final record is written after an exception too."""
    final = seen.attempt.final
    if seen.exit_code is not None:
        return seen.exit_code == 0
    if final and final.megatron:
        # It names the last checkpoint that was begun. One outside the schedule is saved only at the end.
        unscheduled = _streams_epochs(seen) and step % (seen.settings.get("save_steps") or 1) != 0
        last = step == (seen.total or step) or unscheduled
        return last and final.checkpoint == step and (seen.whole == step or step not in seen.saved)
    # PPO alone writes no totals. Without args.json, it is known by rewards that come with no gradient norm.
    looks_like_ppo = seen.rewarded and all(record.grad_norm is None for record in seen.recent)
    ppo = seen.settings["rlhf_type"] == "ppo" if seen.settings.get("rlhf_type") else looks_like_ppo
    return _has_totals(seen) or (ppo and step == seen.total)


def _purpose(seen: Evidence, step: int) -> str | None:
    settings, final = seen.settings, seen.attempt.final
    epoch = next((record.epoch for record in seen.attempt.records if record.epoch is not None), 0)
    if _streams_epochs(seen):
        return "--num_train_epochs"
    if not _has_totals(seen):
        return None
    if settings.get("max_epochs") and epoch > float(settings["max_epochs"]) - 1:
        return "--max_epochs"
    at_checkpoint = step in seen.saved or (final and final.checkpoint == step)
    return "--early_stop_interval" if float(settings.get("early_stop_interval") or 0) > 0 and at_checkpoint else None


def ending(seen: Evidence) -> tuple[str, str]:
    """A key of VERDICTS, and a reason in which {where} stands for the step and the loss."""
    step, code = seen.attempt.step, seen.exit_code
    if step is None:
        if code:
            return "crashed", f"the run exited {code} before it logged a step"
        if code is None and (seen.settings or seen.saved):
            return "unfinished", "no step has been logged yet"
        return "unknown", "no step was logged"
    clean = _has_ended(seen) and _ended_cleanly(seen, step)
    if clean and _learnt_nothing(seen):
        return "nothing_learnt", "nothing was learnt, since the gradient was 0 throughout: {where}"
    # An attempt that has only begun says nothing of the one before it.
    if (seen.attempt.records or clean) and _has_diverged(seen):
        norm = seen.recent[0].grad_norm
        return "diverged", "the run diverged: {where}" + ", gradient norm not finite" * _is_not_finite(norm)
    if not _has_ended(seen):
        return "unfinished", "the run has not ended; it was last at {where}"
    if not clean:
        return "crashed", (f"the run exited {code}" if code else "the run crashed") + " at {where}"
    if step >= (seen.total or 1):
        return "finished", "finished at {where}"
    purpose = _purpose(seen, step)
    if purpose:
        return "on_purpose", f"ended by {purpose} at {{where}}"
    return "unasked", "the run ended early, at {where}, and no option in its args.json asks for that"
