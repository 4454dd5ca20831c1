"""Each back end's checkpoint, file by file in the order in which they are written, and what a resume asks of one."""

import json
import pickle
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from . import ranks

# A file's name and content. None stands for a point at which all ranks wait for each other.
Files = Iterator[tuple[str, bytes] | None]
TRACKER = "latest_checkpointed_iteration.txt"
BYTES = b"stand-in"


def _safetensors() -> bytes:
    table = json.dumps({"weight": {"dtype": "U8", "shape": [len(BYTES)], "data_offsets": [0, len(BYTES)]}}).encode()
    return len(table).to_bytes(8, "little") + table + BYTES


def _by_first(*names: str, content: bytes = BYTES) -> Files:
    yield from ((name, content) for name in names if ranks.NODE == 0)


def _settings(args: Namespace) -> Files:
    """A copy of the run's own file, which a plugin may have changed."""
    own = Path(args.output_dir, "args.json")
    yield from _by_first("args.json", content=own.read_bytes() if own.exists() else json.dumps(vars(args)).encode())


def _weights(adapter: bool, folder: str = "") -> Files:
    yield from _by_first(f"{folder}{'adapter_' * adapter}model.safetensors", content=_safetensors())
    others = ["adapter_config"] if adapter else ["config", "generation_config", "tokenizer", "tokenizer_config"]
    yield from _by_first(*(f"{folder}{name}.json" for name in others), content=b"{}")


def _distributed(folder: str) -> Files:
    yield from ((f"{folder}/__{rank}_0.distcp", BYTES) for rank in ranks.LOCAL)
    yield None
    names = [f"__{rank}_0.distcp" for rank in range(ranks.WORLD)]
    yield from _by_first(f"{folder}/.metadata", content=pickle.dumps(names))


def _deepspeed(stage: int, step: int) -> Files:
    yield from _by_first(*[f"global_step{step}/mp_rank_00_model_states.pt"] * (stage < 3))
    for rank in ranks.LOCAL:
        shard = f"zero_pp_rank_{rank}_mp_rank_00"
        yield from [(f"global_step{step}/{shard}_model_states.pt", BYTES)] * (stage == 3)
        yield from [(f"global_step{step}/bf16_{shard}_optim_states.pt", BYTES)] * (stage > 0)
    yield None
    yield from _by_first("latest", content=f"global_step{step}".encode())


def of_trainer(args: Namespace, step: int, history: list[dict[str, object]]) -> Files:
    if args.fsdp:
        yield from _distributed("pytorch_model_fsdp_0")
        yield from _distributed("optimizer_0")
    else:
        yield from _weights(args.tuner_type != "full")
        yield from _by_first("training_args.bin")
    yield from _settings(args)
    if not args.save_only_model:
        if not args.fsdp:
            yield from _deepspeed(int(args.deepspeed[4]), step) if args.deepspeed else _by_first("optimizer.pt")
        yield from _by_first("scheduler.pt")
        yield from ((f"rng_state{f'_{rank}' * (ranks.WORLD > 1)}.pth", BYTES) for rank in ranks.LOCAL)
    state = {"global_step": step, "log_history": history, "max_steps": args.total}
    yield from _by_first("trainer_state.json", content=json.dumps(state, indent=2).encode() + b"\n")


def of_megatron(args: Namespace, step: int) -> Files:
    state, adapter = f"iter_{step:07d}", args.tuner_type != "full"
    yield from _settings(args)
    yield from _by_first(f"{state}/common.pt")
    if not (args.no_save_optim and args.save_safetensors):
        yield from _distributed(state)
        yield from _by_first(f"{state}/metadata.json", content=b"{}")
    yield from _by_first(TRACKER, content=str(step).encode())
    if args.save_safetensors:
        yield from _weights(adapter)
        if adapter and args.merge_lora:
            yield from _weights(False, f"../checkpoint-{step}-merged/")


def _megatron_start(args: Namespace) -> int:
    own = args.mcore_adapter or args.mcore_model
    if own and not any(Path(own).glob("iter_*/metadata.json")):
        raise RuntimeError(f"{own} is not a distributed checkpoint")
    tracker = Path(own or (args.adapters if args.tuner_type != "full" else None) or args.model or "", TRACKER)
    return int(tracker.read_text()) if tracker.exists() and not args.finetune else 0


def first_step(args: Namespace) -> int:
    """The steps that are already done."""
    if args.megatron:
        return _megatron_start(args)
    if not args.resume_from_checkpoint or args.rlhf_type == "ppo":
        return 0
    state = Path(args.resume_from_checkpoint, "trainer_state.json")
    if not state.exists():
        raise ValueError(f"Can't find a valid checkpoint at {args.resume_from_checkpoint}")
    return int(json.loads(state.read_text())["global_step"])
