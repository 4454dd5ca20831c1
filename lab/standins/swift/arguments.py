"""Swift's options, as far as they change what a run writes. Those that begin with lab_ are the lab's own."""

import argparse
import math
import os
import time
from pathlib import Path

from . import ranks

# A run is short here. Swift's own would save every 500 steps, and take three epochs.
DEFAULTS = {
    "output_dir": "output",
    "add_version": True,
    "logging_steps": 5,
    "save_steps": 10,
    "learning_rate": 1e-4,
    "per_device_train_batch_size": 1,
    "gradient_accumulation_steps": 1,
    "save_safetensors": True,
    "merge_lora": True,
    "finetune": True,
    "port": 8000,
    **dict.fromkeys(("save_only_model", "resume_only_model", "no_save_optim", "no_load_optim", "streaming"), False),
    "lab_step_seconds": 0.05,
    "lab_preprocessing_seconds": 0.0,
    "lab_failing_rank": -1,
    "lab_fault": "import",
    "lab_fault_step": 0,
    "lab_fault_times": 1 << 30,
}
NUMBERS = "max_steps train_iters num_train_epochs max_epochs early_stop_interval eval_steps save_total_limit".split()
TEXTS = """model dataset val_dataset tuner_type rlhf_type deepspeed fsdp resume_from_checkpoint mcore_model
    mcore_adapter adapters ref_model system""".split()
USUAL_STEPS, USUAL_ROWS = 20, 64


def _switch(word: str) -> bool:
    return word.lower() in ("true", "1", "yes")


def _versioned(output: Path) -> Path:
    taken = [int(path.name[1:].partition("-")[0]) for path in output.glob("v[0-9]*-*")]
    return output / f"v{max(taken, default=-1) + 1}-{time.strftime('%Y%m%d-%H%M%S')}"


def parse(program: str, command: str, words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for name, default in DEFAULTS.items():
        parser.add_argument(f"--{name}", type=_switch if isinstance(default, bool) else type(default), default=default)
    for name in NUMBERS + TEXTS:
        parser.add_argument(f"--{name}", type=int if name in NUMBERS else str)
    for name in ("external_plugins", "callbacks"):
        parser.add_argument(f"--{name}", nargs="+", default=[])
    args = parser.parse_known_args(words)[0]
    args.megatron, args.global_world_size = program == "megatron", ranks.WORLD
    args.tuner_type = args.tuner_type or ("full" if args.megatron else "lora")
    args.rlhf_type = (args.rlhf_type or "dpo") if command == "rlhf" else None
    rows = len(Path(args.dataset).read_bytes().splitlines()) if os.path.isfile(args.dataset or "") else USUAL_ROWS
    batch = args.per_device_train_batch_size * args.gradient_accumulation_steps * ranks.WORLD
    args.steps_per_epoch = math.ceil(rows / batch)
    args.total = (
        args.train_iters or args.max_steps or (args.num_train_epochs or 0) * args.steps_per_epoch or USUAL_STEPS
    )
    output = Path(args.output_dir).absolute()
    args.output_dir = str(_versioned(output) if args.add_version else output)
    return args
