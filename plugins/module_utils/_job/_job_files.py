"""What a job's folder says. The programs of the role swift_train write rank-N.* and .attempts there."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from .._base._files import read_text
from .._run import _checkpoints, _console, _reading
from ._attempt_files import FOLDER, Attempt, silences
from ._jobs import JobRecord

# A rank touches its file every 5 s, and NFS may show that a minute late.
ALIVE_SECONDS = 90
FULL_BYTES = 1 << 20
PART_BYTES = 8 << 20


def _changed(*paths: Path) -> float:
    return max((path.stat().st_mtime for path in paths if path.exists()), default=0)


def _exit_code(path: Path) -> int | None:
    with suppress(ValueError):
        return int(read_text(path) or "")
    return None


def _read(path: Path, start: int, size: int) -> bytes:
    with suppress(FileNotFoundError), path.open("rb") as data:
        data.seek(start)
        return data.read(size)
    return b""


def _console_end(log: Path, start: int) -> str:
    late = (log.stat().st_size if log.exists() else 0) - _console.READ_BYTES
    text = _read(log, max(start, late), _console.READ_BYTES).decode(errors="replace")
    # The first word may be the rest of a secret.
    return re.sub(r"^\S*", "", text) if late > start else text


def _attempts(output: Path) -> tuple[int, JobRecord | None]:
    """The highest number that is taken, and the last attempt that is on record."""
    numbers = sorted((int(path.stem) for path in output.glob(f"{FOLDER}/*.json") if path.stem.isdigit()), reverse=True)
    claims = (Attempt(output, number).read("json").get("data") for number in numbers)
    return max(numbers, default=0), next(filter(None, claims), None)


def occupants(output: Path) -> dict[str, object]:
    """Whose the folder is and what it holds, before a job is started in it."""
    run, (attempts, holder) = _reading.read(output), _attempts(output)
    logs = {int(log.stem[5:]): log for log in output.glob("rank-*.log") if log.stem[5:].isdigit()}
    codes = {rank: _exit_code(log.with_suffix(".exit")) for rank, log in logs.items()}
    recent = [
        rank for rank, log in logs.items() if _changed(log, log.with_suffix(".alive")) > time.time() - ALIVE_SECONDS
    ]
    return {
        "attempts": attempts,
        "holder": holder,
        "live_ranks": sorted(rank for rank in recent if codes[rank] is None),
        "has_results": bool(run.curve) or 0 in codes.values(),
        "has_checkpoints": bool(_checkpoints.numbered(output)),
        "run": {**run._asdict(), "curve": []},
        "pace": Attempt(output, attempts).read("pace"),
    }


def _exits(output: Path) -> dict[str, int | None]:
    return {path.stem[5:]: _exit_code(path) for path in sorted(output.glob("rank-*.exit"))}


def overview(output: Path) -> dict[str, object]:
    """What any node that shares the folder knows of the last attempt."""
    found: JobRecord = occupants(output)
    sealed = Attempt(output, found["attempts"]).read("sealed").get("ranks", [])
    return {**found, "exits": _exits(output), "silences": silences(output), "sealed": sealed}


def _run_of(record: JobRecord, output: Path, log: Path) -> tuple[Path, int]:
    """A script chooses its own folder, and Swift names it. That is of use only within the container."""
    if record["kind"] == "script" and str(output) == record["output"]:
        head = _read(log, record["offsets"]["log"], 1 << 22).decode(errors="replace")
        named = re.search(r"(?:file will be saved in|logging_path): (.*)/logging\.jsonl", head)
        if named and Path(named[1]) != output:
            return Path(named[1]), 0
    return output, record["offsets"]["steps"]


def _last_progress(run: _reading.Reading, log: Path, console: str) -> float:
    """Before the first step any output is progress. Later, a rank that hangs may well go on printing warnings."""
    folder = Path(run.path)
    printed = _changed(log) if run.step is None or _console.shows_progress(console) else 0
    saves = [_checkpoints.last_written(path) for _step, path in _checkpoints.numbered(folder)[:1]]
    return max(printed, _changed(folder / _reading.LOG), *saves)


def _folder_state(output: Path, exit_file: Path) -> str:
    if not output.exists():
        return "gone"
    room = os.statvfs(output)
    # An empty file still shows it when room has been made.
    full = read_text(exit_file) == "" or (room.f_blocks and room.f_bavail * room.f_frsize < FULL_BYTES)
    return "full" if full else ""


def rank(record: JobRecord, output: Path) -> dict[str, object]:
    """`output` is the job's folder, as this process finds it."""
    log, exit_file = (output / f"rank-{record['rank']}.{suffix}" for suffix in ("log", "exit"))
    # First, so that a log is never judged by an exit that came after it was read.
    code, console = _exit_code(exit_file), _console_end(log, record["offsets"]["log"])
    folder, start = _run_of(record, output, log)
    run, holder, now = _reading.read(folder, code, start, console), _attempts(output)[1], time.time()
    attempt = Attempt(output, (record.get("attempt") or {}).get("number", 0))
    replaced, exits = holder and holder["number"] > attempt.number, _exits(output)
    return {
        "code": code,
        "run": run._asdict(),
        "steps": run.curve if run.step else [],
        "resumable": bool(run.checkpoint),
        "quiet": now - max(record["started"], _last_progress(run, log, console), _changed(attempt.path("pace"))),
        "age": now - record["started"],
        "pace": attempt.read("pace"),
        "peers_ended": any(exits.get(str(peer)) for peer in range(len(record.get("hosts", [])))),
        "ended_ago": now - (_changed(exit_file) or _changed(log, log.with_suffix(".alive")) or record["started"]),
        "checkpoint_age": run.checkpoint_time and max(0, now - run.checkpoint_time),
        "moved_to": holder["hosts"] if holder and replaced else None,
        "folder_state": _folder_state(output, exit_file),
        "complaint": _console.complaint(console)._asdict(),
        "tail": "\n".join(_console.lines_of(_console.before_summary(console))),
    }


def log_part(record: JobRecord, output: Path, offset: int) -> dict[str, object]:
    """It ends between two lines, or at least between two words, so that no secret is cut in two."""
    data = _read(output / f"rank-{record['rank']}.log", offset, PART_BYTES)
    more = len(data) == PART_BYTES
    if more:
        data = data[: max(data.rfind(b"\n"), data.rfind(b"\r")) + 1 or data.rfind(b" ") + 1 or None]
    return {"text": data.decode(errors="replace"), "next": offset + len(data) if more else None}
