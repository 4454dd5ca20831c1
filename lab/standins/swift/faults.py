"""What --lab_fault makes the node --lab_failing_rank do at the step --lab_fault_step. Step 0 is the start."""

import os
import signal
import time
from argparse import Namespace
from pathlib import Path

from . import ranks

NODE_FAULTS = Path("/dev/shm/lab-faults")


class OutOfMemoryError(RuntimeError):
    __module__ = "torch"


def is_due(args: Namespace, step: int, fault: str) -> bool:
    """It strikes only --lab_fault_times in one folder."""
    if (args.lab_failing_rank, args.lab_fault_step, args.lab_fault) != (ranks.NODE, step, fault):
        return False
    with open(f"{args.output_dir}/.lab-faults", "ab") as strikes:
        strikes.write(b".")
        return bool(strikes.tell() <= args.lab_fault_times)


def strike(args: Namespace, step: int) -> None:
    """Two more are the trainer's: `early` ends the run unasked, and `save` kills it within that step's checkpoint."""
    if NODE_FAULTS.exists() and "lost-gpu" in NODE_FAULTS.read_text().split():
        # What MACA says then is not known. This is CUDA's wording.
        raise RuntimeError("CUDA error: unspecified launch failure")
    if is_due(args, step, "import"):
        raise ImportError(f"rank {ranks.NODE} cannot start with {os.environ.get('HF_TOKEN')}")
    if is_due(args, step, "exception"):
        raise KeyError("labels")
    if is_due(args, step, "gpu_memory"):
        raise OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")
    if is_due(args, step, "kill"):
        os.kill(os.getpid(), signal.SIGKILL)
    if is_due(args, step, "memory"):
        # For a container with a limit, in which the real killer ends it.
        print(len([b"x" * (1 << 20) for _megabyte in range(1024)]))
    if is_due(args, step, "hang"):
        time.sleep(3600)
