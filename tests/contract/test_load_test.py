"""The program of an acceptance on real torch, with one bit of one real result changed."""

import json
import os
import subprocess

import pytest

from lab.waiting import wait_for
from plugins.module_utils._accept._load import RESULT
from plugins.module_utils._base import _processes
from plugins.plugin_utils._accept._visit import program
from tests.support import real_swift

pytestmark = pytest.mark.full
ORDER = {"device": "cpu", "ranks": 3, "seconds": 1, "timeout": 60}
# Goes before the program's last two lines, and acts in its second rank.
FAULT = """
def flipped(result):
    result.view(-1).view(torch.int16)[76] ^= 1
    return result

def serve(own_torch, order, index, pipe, usual=serve):
    global torch
    torch, calls = own_torch, []
    real = getattr(OWNER, "NAME")
    def faulty(*given, **more):
        result = real(*given, **more)
        calls.append(given[0])
        return (CHANGE) if CONDITION else result
    if index == 1:
        setattr(OWNER, "NAME", faulty)
    usual(torch, order, index, pipe)
"""


def started(owner="torch.Tensor", name="clone", condition="False", change="flipped(result)", **order):
    fault = (
        FAULT.replace("OWNER", owner).replace("NAME", name).replace("CONDITION", condition).replace("CHANGE", change)
    )
    text = program().replace('if __name__ == "__main__"', f'{fault}\nif __name__ == "__main__"')
    command = [real_swift.installed() / "bin/python", "-c", text, json.dumps(ORDER | order)]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    )


def result_of(**fault):
    with started(**fault) as process:
        return json.loads(RESULT.findall(process.stdout.read())[-1])


def test_sound_ranks_agree_and_have_every_figure():
    result = result_of()
    assert (result["wrong"], result["trouble"], len(set(result["digests"]))) == ({}, None, 1)
    assert {name: len(values) for name, values in result["figures"].items() if min(values) > 0} == {
        **dict.fromkeys(("product", "memory", "host_copy"), 3),
        "all_reduce": 1,
    }


def test_a_bit_that_is_always_wrong_changes_the_digest():
    result = result_of(name="__matmul__", condition="result.dtype == torch.bfloat16")
    first, second, third = result["digests"]
    assert (result["wrong"], first == third != second) == ({}, True)


@pytest.mark.parametrize(
    ("check", "fault"),
    [
        ("repeat", {"name": "__matmul__", "condition": "len(calls) == 9"}),
        ("exact", {"name": "__matmul__", "condition": "result.dtype == torch.float32 and len(calls) > 1"}),
        ("memory", {"name": "clone", "condition": "len(calls) == 5"}),
        ("host_copy", {"name": "copy_", "condition": "len(calls) == 5"}),
        (
            "all_reduce",
            {
                "owner": "torch.distributed",
                "name": "all_reduce",
                "condition": "len(calls) == 4",
                "change": "flipped(given[0])",
            },
        ),
    ],
)
def test_one_wrong_bit_fails_its_check_on_its_rank(check, fault):
    assert result_of(**fault)["wrong"] == {check: [1]}


@pytest.mark.parametrize(("kind", "change"), [("hang", "time.sleep(600)"), ("crash", "os.abort()"), ("crash", "1 / 0")])
def test_a_rank_that_hangs_or_dies_is_named(kind, change):
    trouble = result_of(name="copy_", condition="True", change=change, timeout=15)["trouble"]
    assert (trouble["kind"], trouble["stage"], trouble["ranks"]) == (kind, "host_copy", [1])


def test_all_its_processes_end_when_its_input_closes():
    with started(seconds=600) as process:

        def family():
            living = list(_processes.living())
            return _processes.with_descendants([item for item in living if item.pid == process.pid], living)

        wait_for("the ranks", lambda: len(family()) == 5, 60)
        members = set(family())
        process.stdin.close()
        try:
            wait_for(
                "their end",
                lambda: not {item.identity() for item in members} & {item.identity() for item in _processes.living()},
                10,
            )
        finally:
            process.kill()
