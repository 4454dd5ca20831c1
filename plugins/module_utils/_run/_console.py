"""What a rank's console output says about its failure."""

from __future__ import annotations

import re
from typing import NamedTuple

READ_BYTES = 1 << 18
# What a rank says when another one has gone, unless it speaks of a download.
SYMPTOM = re.compile(
    r"^(?!.*(requests\.|urllib|httpx|https?://)).*"
    r"(Connection (reset|closed) by (remote )?peer|Broken pipe|Socket Timeout|Dist(Network|Store)Error"
    r"|Rendezvous\w*Error|collective operation timeout|Timed out waiting|remote process exited)"
)
# job_keeper.py ends the log with this.
MEMORY_KILL = "The kernel killed a process of this container for want of memory"
# In the order in which they are tried.
KINDS = {
    "shared_memory": r"</torch_\w+>: No space left on device|insufficient shared memory|out of shared memory",
    "full_disk": r"No space left on device|Disk quota exceeded|PytorchStreamWriter failed writing",
    "gpu_memory": r"OutOfMemoryError|CUDA (error: )?out of memory",
    "diverged": r"found (NaN|Inf) in local (grad norm|forward loss)",
}
RANK_PREFIX = r"^\[(rank|default)\d+\]: ?"
EXCEPTION = r"[\w.]*(Error|Exception|Interrupt)(: |$)"


class Complaint(NamedTuple):
    # A key of KINDS, or memory_kill, traceback, symptom or none.
    kind: str
    line: str
    # The worker's exit code. torchrun's own is always 1.
    worker_code: int | None


def lines_of(text: str) -> list[str]:
    """Of a progress bar, only its last state."""
    return [line.rstrip("\r").rpartition("\r")[2] for line in text.rstrip().split("\n")]


def before_summary(text: str) -> str:
    """torchrun ends with its own traceback and a summary, which hide the worker's error."""
    ending = re.search(r"\] failed \(exitcode: .*\n", text)
    return text[: ending.end() if ending else None]


def _exceptions(lines: list[str]) -> list[str]:
    """Each traceback ends in its exception, which is the first line that is not indented."""
    found, within = [], False
    for line in filter(None, lines):
        if line.startswith("Traceback (most recent call last)"):
            within = True
        elif re.match(EXCEPTION, line) or (within and re.match(r"[A-Za-z_][\w.]*(: |$)", line)):
            found.append(line)
            within = False
    return [line for line in found if "ChildFailedError" not in line]


def _last_words(text: str) -> str:
    """Swift also logs errors from which it recovers. torch marks a traceback that ends a rank with its number."""
    text = re.split(r"\{'(?:loss|eps)':.*", text)[-1]
    fatal = re.search(RANK_PREFIX + "Traceback", text, re.MULTILINE)
    return text[fatal.start() :] if fatal else re.split(r"\[WARNING:swift\].*", text)[-1]


def complaint(text: str) -> Complaint:
    if text.rstrip().endswith(MEMORY_KILL):
        return Complaint("memory_kill", "", None)
    text = _last_words(before_summary(text))
    lines = [re.sub(RANK_PREFIX, "", line).rstrip() for line in text.splitlines()]
    exited = re.search(r"failed \(exitcode: (-?\d+)\)", text)
    code = int(exited[1]) if exited else None
    for kind, pattern in KINDS.items():
        for line in lines:
            # Tracebacks quote source code, with an indent.
            if re.search(pattern, line) and not line.startswith(" "):
                return Complaint(kind, line, code)
    errors = [line for line in _exceptions(lines) if not SYMPTOM.match(line)]
    if errors:
        return Complaint("traceback", errors[-1], code)
    symptoms = [line for line in lines if SYMPTOM.match(line)]
    last = [line for line in lines if line.strip("=- ")][-1:]
    return Complaint("symptom", symptoms[0], code) if symptoms else Complaint("none", "".join(last), code)


def shows_progress(text: str) -> bool:
    """Whether it ends in the progress bar of training or of an evaluation."""
    return bool(re.search(r"\b(Train|Val|Evaluate):.*\d+/\d+", lines_of(text)[-1]))
