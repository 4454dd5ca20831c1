"""Which checkpoint is whole, for each of Swift's back ends, and which arguments resume from it."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Dict, Iterator, NamedTuple, Optional

from .._base._files import read_end

# A run's args.json.
RunArgs = Dict[str, Any]
# Each of Swift's flags with its value, or with None where it has to be dropped.
Flags = Dict[str, Optional[str]]
PARSED_BYTES = 2 << 20
TRACKER = "latest_checkpointed_iteration.txt"
WEIGHTS = r"(adapter_model|model|pytorch_model)(-\d+-of-(\d+|\?+))?\.(safetensors|bin)"


class Incomplete(Exception):
    """Says what the checkpoint lacks."""


class Checkpoint(NamedTuple):
    path: str
    step: int
    written: float
    weights_only: bool
    resume: Flags


def mapping_in(path: Path) -> RunArgs:
    """Empty where the file is absent, torn or too large."""
    with suppress(FileNotFoundError, ValueError, TypeError, RecursionError), path.open("rb") as data:
        return dict(json.loads(data.read(PARSED_BYTES)))
    return {}


def _names(folder: Path, pattern: str) -> list[str]:
    """Of the files that have content."""
    return [path.name for path in folder.glob("*") if re.fullmatch(pattern, path.name) and path.stat().st_size]


def _require(folder: Path, *names: str) -> None:
    for name in names:
        if not (folder / name).exists() or not (folder / name).stat().st_size:
            raise Incomplete(f"lacks {name}")


def _is_cut_short(path: Path) -> bool:
    """A safetensors file begins with a table that gives its length."""
    with suppress(ValueError, TypeError, KeyError, AttributeError), path.open("rb") as data:
        length, size = int.from_bytes(data.read(8), "little"), path.stat().st_size
        if length <= PARSED_BYTES and data.peek(1)[:1] == b"{":
            if size < 8 + length:
                return True
            table = json.loads(data.read(length))
            return bool(size < 8 + length + max(table[key]["data_offsets"][1] for key in table if key[:2] != "__"))
    return False


def _require_weights(folder: Path, prefix: str = "") -> None:
    names = [name for name in _names(folder, WEIGHTS) if name.startswith(prefix)]
    if not names:
        raise Incomplete(f"lacks the {'adapter' if prefix else 'weights'}")
    for index in folder.glob("*.index.json"):
        _require(folder, *sorted(set(mapping_in(index).get("weight_map", {}).values())))
    totals = {total for name in names for total in re.findall(r"-of-([^.]+)", name)}
    for total in totals:
        # Megatron numbers its shards only when it has written the last.
        if not total.isdigit() or sum(f"-of-{total}." in name for name in names) < int(total):
            raise Incomplete("lacks some shards of its weights")
    for name in names:
        if name.endswith(".safetensors") and _is_cut_short(folder / name):
            raise Incomplete(f"has only the beginning of {name}")


def _shards_named_in(metadata: Path) -> Iterator[str]:
    """It is a pickle, and is therefore searched and never loaded."""
    with suppress(FileNotFoundError), metadata.open("rb") as data:
        block = b""
        for more in iter(lambda: data.read(1 << 20), b""):
            block = block[-32:] + more
            yield from (name.decode() for name in re.findall(rb"__\d+_\d+\.distcp", block))


def _require_shards(folder: Path, ranks: int) -> None:
    """Each rank writes its own, so without shared storage no node has them all."""
    for name in sorted({*_shards_named_in(folder / ".metadata"), *(f"__{rank}_0.distcp" for rank in range(ranks))}):
        if not (folder / name).exists():
            raise Incomplete(f"lacks {folder.name}/{name}")


def _zero_stage(settings: RunArgs) -> int:
    found = re.search(r'(?:"zero|"stage": )(\d)', json.dumps(settings.get("deepspeed")))
    return int(found[1]) if found else 0


def _require_deepspeed(folder: Path, step: int, settings: RunArgs) -> None:
    _require(folder, "latest")
    shards, stage, ranks = folder / f"global_step{step}", _zero_stage(settings), settings.get("global_world_size")
    for what, least_stage in (("optim", 1), ("model", 3)):
        found = len(_names(shards, rf"(bf16_)?zero_pp_rank_\d+_mp_rank_\d+_{what}_states\.pt"))
        if found and not ranks:
            raise Incomplete("lacks the args.json that says how many shards it needs")
        if (found or stage >= least_stage) and found < (ranks or 1):
            raise Incomplete(f"has {found} of {ranks} {'optimizer' if what == 'optim' else what} shards")
    if not _names(shards, r".*model_states\.pt"):
        raise Incomplete("lacks DeepSpeed's model states")


def _has_trainer_state(folder: Path) -> bool:
    """It holds all logged steps. Of a large one, only the closing brace is looked for."""
    path = folder / "trainer_state.json"
    if path.exists() and path.stat().st_size > PARSED_BYTES:
        return read_end(path, 16).rstrip().endswith("\n}")
    with suppress(FileNotFoundError, ValueError, RecursionError):
        return isinstance(json.loads(path.read_bytes()), dict)
    return False


def _of_trainer(folder: Path, step: int, settings: RunArgs) -> tuple[bool, Flags]:
    if settings.get("rlhf_type") == "ppo":
        raise Incomplete("is of PPO, which ms-swift cannot resume")
    if not _has_trainer_state(folder):
        raise Incomplete("lacks a whole trainer_state.json")
    resume: Flags = {"resume_from_checkpoint": str(folder)}
    if (folder / "pytorch_model_fsdp_0").exists():
        for part in ("pytorch_model_fsdp_0", "optimizer_0"):
            _require(folder, f"{part}/.metadata")
            _require_shards(folder / part, settings.get("global_world_size") or 1)
    elif (folder / f"global_step{step}").exists() or (folder / "latest").exists():
        _require_deepspeed(folder, step, settings)
    else:
        _require_weights(folder)
        if not _names(folder, r"optimizer\.(pt|bin)"):
            if not settings.get("save_only_model"):
                raise Incomplete("lacks the optimizer's state")
            # With ignore_data_skip, the run would begin at step 0 again.
            return True, {**resume, "resume_only_model": "true", "ignore_data_skip": None, **_same_reference(settings)}
    return False, {**resume, "resume_only_model": None}


def _same_reference(settings: RunArgs) -> Flags:
    """Swift's reference model defaults to --model, which a resume from weights replaces."""
    compares = settings.get("rlhf_type") in ("dpo", "kto", "grpo") and settings.get("tuner_type") == "full"
    reference = settings.get("ref_model") or settings.get("model")
    return {"ref_model": reference} if compares and reference and not settings.get("mcore_ref_model") else {}


def _of_megatron(folder: Path, step: int, settings: RunArgs) -> tuple[bool, Flags]:
    state, weights_only = f"iter_{step:07d}", bool(settings.get("no_save_optim"))
    adapter = (settings.get("tuner_type") or "full") != "full"
    own_format = "mcore_adapter" if adapter else "mcore_model"
    _require(folder, TRACKER)
    if weights_only and settings.get("save_safetensors", True):
        _require_weights(folder, "adapter" if adapter else "")
        flags = {"adapters" if adapter else "model": str(folder), own_format: None, **_same_reference(settings)}
        return True, {**flags, "finetune": "false"}
    _require(folder, f"{state}/metadata.json")
    _require_shards(folder / state, 0)
    return weights_only, {
        own_format: str(folder),
        "finetune": "false",
        "no_load_optim": "true" if weights_only else None,
        "no_load_rng": "true" if settings.get("no_save_rng") else None,
    }


def numbered(run: Path) -> list[tuple[int, Path]]:
    """Whole or not, newest first."""
    found = [path for path in run.glob("checkpoint-*") if re.fullmatch(r"checkpoint-[0-9]+", path.name)]
    return sorted(((int(path.name.partition("-")[2]), path) for path in found if path.is_dir()), reverse=True)


def last_written(folder: Path) -> float:
    times = [0.0]
    for path in (folder, *folder.glob("*"), *folder.glob("*/*")):
        with suppress(FileNotFoundError):
            times.append(path.stat().st_mtime)
    return max(times)


def newest(run: Path, settings: RunArgs) -> tuple[Checkpoint | None, list[str]]:
    """The newest that is fit to resume from, and what is wrong with each later one."""
    passed_over: list[str] = []
    for step, folder in numbered(run):
        try:
            examine = _of_megatron if any(folder.glob("iter_*")) or (folder / TRACKER).exists() else _of_trainer
            weights_only, resume = examine(folder, step, {**settings, **mapping_in(folder / "args.json")})
            return Checkpoint(str(folder), step, last_written(folder), weights_only, resume), passed_over
        except Incomplete as lack:
            passed_over.append(f"{folder.name} {lack}")
        except FileNotFoundError:
            passed_over.append(f"{folder.name} is being changed")
    return None, passed_over
