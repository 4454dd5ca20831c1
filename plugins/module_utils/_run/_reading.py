"""One run's folder, whoever started the run: its verdict, its curve and its newest whole checkpoint."""

from __future__ import annotations

import math
import os
import re
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Dict, Iterator, NamedTuple, Sequence

from . import _checkpoints, _console, _ending, _records
from ._records import Log, Record

LOG = "logging.jsonl"
# The records that are read from the end.
RECENT = 200
Point = Dict[str, object]


class Reading(NamedTuple):
    """The results of the module swift_run_info, which documents them."""

    path: str
    verdict: str
    ending: str
    reason: str
    step: int | None
    max_steps: int | None
    loss: float | None
    reward: float | None
    seconds_left: int | None
    curve: list[Point]
    checkpoint: str | None
    checkpoint_step: int | None
    checkpoint_time: float | None
    weights_only: bool
    resume_args: _checkpoints.Flags
    incomplete: list[str]


def run_folder(path: Path) -> Path:
    """Swift adds a folder such as v3-20260101-120000 to --output_dir, unless it is told not to."""
    if path.is_file():
        return path.parent
    if (path / LOG).exists() or (path / "args.json").exists():
        return path
    versions = [item for item in path.glob("v*") if re.fullmatch(r"v[0-9]+-\d{8}-\d{6}", item.name)]
    return max(versions, key=lambda item: int(item.name[1:].partition("-")[0]), default=path)


def place(step: int | None, total: int | None, loss: float | None, reward: float | None) -> str:
    value = f", reward {reward:.4g}" if reward is not None else f", loss {loss:.4g}" if loss is not None else ""
    return f"step {step}" + f"/{total}" * bool(total) + value


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def _point(record: Record) -> Point:
    values = {key: _finite(getattr(record, key)) for key in ("loss", "grad_norm", "reward")}
    return {"step": record.step, "total": record.total, "left": record.left, **values}


@contextmanager
def _opened(path: Path) -> Iterator[Log]:
    with open(path if path.exists() else os.devnull, "rb") as data:
        yield Log(data.fileno(), os.fstat(data.fileno()).st_size)


def _curve(log: Log, recent: Sequence[Record], rewarded: bool) -> list[Record]:
    """GRPO's records between two rounds of generation have no reward."""
    last = [record for record in recent if record.reward is not None or not rewarded][:1]
    return list(_records.lineage(chain(last, log.sample(rewarded))))[::-1]


def read(folder: Path, exit_code: int | None = None, start: int = 0, console: str = "") -> Reading:
    """The last attempt's records begin at the byte `start`, if that is known. `console` is the end of its output."""
    settings = _checkpoints.mapping_in(folder / "args.json")
    checkpoint, incomplete = _checkpoints.newest(folder, settings)
    with _opened(folder / LOG) as log:
        # A log that has shrunk is another one.
        start = start if start <= log.size else 0
        own = list(islice(log.backwards(start), RECENT))
        tail = own + list(islice(Log(log.handle, start).backwards(), RECENT - len(own)))
        attempt, recent = _ending.last_attempt(own), list(_records.lineage(tail))
        rewarded = settings.get("rlhf_type") in ("grpo", "ppo") or any(item.reward is not None for item in recent)
        total = next((item.total for item in tail if item.total), settings.get("train_iters"))
        ending, reason = _ending.ending(
            _ending.Evidence(
                attempt,
                total,
                recent,
                lambda test: all(map(test, _records.lineage(log.backwards()))),
                rewarded,
                settings,
                [step for step, _path in _checkpoints.numbered(folder)],
                checkpoint.step if checkpoint else None,
                exit_code,
            )
        )
        curve = _curve(log, recent, rewarded)
    if ending == "crashed" and _console.complaint(console).kind == "diverged":
        ending, reason = "diverged", "the run diverged: Megatron found NaN" + " after {where}" * bool(attempt.step)
    loss, reward = (recent[0].loss if recent else None), (curve[-1].reward if curve else None)
    reason = reason.format(where=place(attempt.step, total, loss, reward))
    if checkpoint and checkpoint.weights_only:
        reason += f"; checkpoint-{checkpoint.step} holds weights only"
    return Reading(
        path=str(folder),
        verdict=_ending.VERDICTS[ending],
        ending=ending,
        reason=reason,
        step=attempt.step,
        max_steps=total,
        loss=_finite(loss),
        reward=_finite(reward),
        seconds_left=_records.seconds_of(own[0].left) if own and ending == "unfinished" else None,
        curve=list(map(_point, curve)),
        checkpoint=checkpoint.path if checkpoint else None,
        checkpoint_step=checkpoint.step if checkpoint else None,
        checkpoint_time=checkpoint.written if checkpoint else None,
        weights_only=bool(checkpoint and checkpoint.weights_only),
        resume_args=checkpoint.resume if checkpoint else {},
        incomplete=incomplete[:10],
    )
