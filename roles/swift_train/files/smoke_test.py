"""Runs in the container: makes a tiny random Qwen2 with no network, trains it with `swift sft`, and judges the loss.

Its arguments go to Swift, and replace the ones here.
"""

import json
import math
import os
import random
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

HIDDEN, INNER, LAYERS, HEADS = 64, 128, 2, 4
SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
VOCABULARY = 256 + len(SPECIAL)
FLAGS = """--model_type qwen2 --template qwen --tuner_type full --torch_dtype float32 --check_model false
    --max_steps 20 --per_device_train_batch_size 4 --gradient_accumulation_steps 1 --learning_rate 3e-3
    --logging_steps 5 --save_steps 10 --max_length 256 --dataloader_num_workers 0 --report_to none
    --add_version false""".split()


def shapes() -> dict[str, list[int]]:
    found = {"model.embed_tokens.weight": [VOCABULARY, HIDDEN], "model.norm.weight": [HIDDEN]}
    for layer in range(LAYERS):
        parts = {f"self_attn.{name}_proj.weight": [HIDDEN, HIDDEN] for name in "qkvo"}
        parts |= {f"self_attn.{name}_proj.bias": [HIDDEN] for name in "qkv"}
        parts |= {f"mlp.{name}_proj.weight": [INNER, HIDDEN] for name in ("gate", "up")}
        parts |= {"mlp.down_proj.weight": [HIDDEN, INNER]}
        parts |= {f"{name}_layernorm.weight": [HIDDEN] for name in ("input", "post_attention")}
        found |= {f"model.layers.{layer}.{name}": shape for name, shape in parts.items()}
    return found


def safetensors() -> bytes:
    """Written by hand, so that every node and every version of transformers gets the same model."""
    dice, data = random.Random(0), b""
    header: dict[str, object] = {"__metadata__": {"format": "pt"}}
    for name, shape in shapes().items():
        values = [1.0 if "norm" in name else dice.gauss(0, 0.02) for _count in range(math.prod(shape))]
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [len(data), len(data) + 4 * len(values)]}
        data += struct.pack(f"<{len(values)}f", *values)
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return struct.pack("<Q", len(text)) + text + data


def tokenizer() -> dict[str, object]:
    """One token for each byte, spelt as byte-level BPE spells them."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    letters = [*map(chr, printable), *map(chr, range(256, 512 - len(printable)))]
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}
    plain = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {
        "version": "1.0",
        "added_tokens": [{"id": 256 + n, "content": text, "special": True, **plain} for n, text in enumerate(SPECIAL)],
        "pre_tokenizer": byte_level,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": {letter: number for number, letter in enumerate(letters)}, "merges": []},
    }


def write_inputs(folder: Path) -> None:
    config = {
        "architectures": ["Qwen2ForCausalLM"],
        "model_type": "qwen2",
        "vocab_size": VOCABULARY,
        "hidden_size": HIDDEN,
        "intermediate_size": INNER,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": HEADS,
        "num_key_value_heads": HEADS,
        "max_position_embeddings": 512,
        "tie_word_embeddings": True,
        "eos_token_id": VOCABULARY - 1,
    }
    names = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": SPECIAL[2], "pad_token": SPECIAL[0]}
    for name, content in {"config": config, "tokenizer": tokenizer(), "tokenizer_config": names}.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    (folder / "model.safetensors").write_bytes(safetensors())
    with (folder / "data.jsonl").open("w") as data:
        for number in range(64):
            turns = {"user": f"What follows {number}?", "assistant": f"After {number} comes {number + 1}."}
            print(json.dumps({"messages": [{"role": role, "content": turns[role]} for role in turns]}), file=data)


def lines_of(log: Path) -> list[str]:
    return log.read_text().splitlines() if log.exists() else []


def judge(lines: list[str]) -> None:
    records = [json.loads(line) for line in lines]
    steps = [record for record in records if "loss" in record]
    fell = len(steps) > 1 and 0 < steps[-1]["loss"] < steps[0]["loss"]
    if not fell or not math.isfinite(steps[-1].get("grad_norm", 0)):
        sys.exit(f"The loss of the smoke test did not fall: {[step['loss'] for step in steps]}")
    print(f"The loss fell from {steps[0]['loss']:.2f} to {steps[-1]['loss']:.2f}")


def main(own: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        usual = [*FLAGS, "--model", folder, "--dataset", f"{folder}/data.jsonl", "--output_dir", f"{folder}/out"]
        kept = [word for pair in zip(usual[::2], usual[1::2], strict=True) if pair[0] not in own for word in pair]
        command = ["swift", "sft", *kept, *own]
        env = os.environ | {"USE_HF": "1", "HF_HUB_OFFLINE": "1"}
        env |= dict.fromkeys(("MODELSCOPE_CACHE", "HF_HOME"), f"{folder}/cache")
        if "NPROC_PER_NODE" not in env:
            # Swift would spread the two layers over all the GPUs.
            env["CUDA_VISIBLE_DEVICES"] = env.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0]
            env.pop("MACA_VISIBLE_DEVICES", None)
        log = Path(command[command.index("--output_dir") + 1]) / "logging.jsonl"
        earlier = len(lines_of(log))
        # The caller bounds the wait.
        code = subprocess.run(command, env=env, check=False).returncode
        if code:
            sys.exit(code)
        if env.get("NODE_RANK", "0") == "0":
            judge(lines_of(log)[earlier:])


if __name__ == "__main__":
    main(sys.argv[1:])
