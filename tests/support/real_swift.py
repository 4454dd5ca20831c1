"""A Python with ms-swift for the CPU, and what it trains on."""

import json
from functools import cache

from roles.swift_train.files import smoke_test
from tests.support.pythons import call, python

OFFLINE = {"USE_HF": "1", "HF_HUB_OFFLINE": "1"}
REWARD = """from swift.rewards import ORM, orms
class Letters(ORM):
    def __call__(self, completions, **columns):
        return [sum(map(str.isalpha, text)) / 8 for text in completions]
orms["letters"] = Letters
"""
# Across CPU ranks transformers restores the optimizer to "cpu:0", a place that torch does not know.
CPU_RESUME = """import torch
torch.serialization.register_package(11, lambda _: None, lambda data, place: data if place[:4] == "cpu:" else None)
"""


@cache
def installed():
    """Swift's GRPO imports msgspec, and does not ask for it."""
    prefix = python("3.11", "pip")
    call(
        prefix / "bin/python", "-m", "pip", "install", "--quiet", "torch==2.13.0", "ms-swift==4.4.2", "msgspec==0.23.0"
    )
    return prefix


def write_inputs(folder):
    smoke_test.write_inputs(folder)
    rows = list(map(json.loads, (folder / "data.jsonl").read_text().splitlines()))
    for name, change in {
        "pairs": lambda row: row | {"rejected_response": "No idea."},
        "questions": lambda row: {"messages": row["messages"][:1]},
        "texts": lambda row: {"messages": row["messages"][1:]},
    }.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(change(row)) + "\n" for row in rows))
    (folder / "reward.py").write_text(REWARD)
