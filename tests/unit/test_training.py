import json
import subprocess
import sys

import pytest

from plugins.module_utils._base._errors import Refusal
from plugins.plugin_utils._definition import _gpu_choice
from plugins.plugin_utils._job import _job_launch, _training
from roles.swift_train.files import job_tool
from tests.support.offers import UNUSED, offer, request

RUNNING = {"running": True, "steps": [], "code": None, "moved_to": None, "hosts": ["x", "y"]}


def test_a_mapping_a_list_and_a_text_give_the_same_words():
    spellings = [{"dataset": ["a.jsonl#5", "hub/b"], "packing": True}, "--dataset a.jsonl#5 hub/b --packing=true"]
    found = [request(args=args) for args in [*spellings, ["--dataset", "a.jsonl#5", "hub/b", "--packing", True]]]
    assert found[0] == found[1] == found[2]
    assert found[0]["paths"] == ["a.jsonl#5", "hub/b"]


def test_a_token_among_the_arguments_is_refused_unseen():
    with pytest.raises(Refusal, match="swift_train_env") as refusal:
        request(args="--hub_token=s3cret")
    assert "s3cret" not in str(refusal.value)


def test_ranks_differ_only_in_their_number():
    launches = _job_launch.decide(["x", "y"], {"x": offer(), "y": offer(address="10.0.0.2")}, "t")["launches"]
    assert launches["y"]["env"] == launches["x"]["env"] | {"NODE_RANK": "1"}
    assert (launches["y"]["env"]["MASTER_ADDR"], launches["y"]["env"]["NNODES"]) == ("10.0.0.1", "2")
    assert "--check_model" in launches["x"]["command"]


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (offer(image="other"), "different images"),
        (offer(name="b"), "different values of swift_train_name"),
        (offer(action="stop"), "different values of swift_train_name"),
        (offer(processes=4), "different numbers"),
        (offer(files=UNUSED | {"has_checkpoints": True}), "already holds checkpoints"),
        (offer(last=RUNNING | {"hosts": ["y", "z"]}), "--limit y,z"),
        (None, "y could not be asked"),
    ],
)
def test_one_node_keeps_all_from_starting(second, cause):
    with pytest.raises(Refusal, match=cause):
        _job_launch.decide(["x", "y"], {"x": offer()} | ({"y": second} if second else {}), "t")


@pytest.mark.parametrize("action", ["start", "resume"])
def test_a_running_job_is_never_started_again(action):
    offers = {"x": offer(action=action), "y": offer(action=action, last=RUNNING)}
    assert _job_launch.decide(["x", "y"], offers, "t")["launches"] == {}


@pytest.mark.parametrize(
    ("kind", "program"),
    [("sft", "swift sft"), ("PT", "swift pt"), ("rlhf", "swift rlhf"), ("megatron", "megatron sft")]
    + [(f"megatron_{kind}", f"megatron {kind}") for kind in ("pt", "rlhf")],
)
def test_each_kind_runs_its_command_and_keeps_swifts_own_timeout(kind, program):
    command, _overridden = _training.command(request(kind=kind, args="--model hub/m"), {})
    assert " ".join(command) == f"{program} --model hub/m --output_dir /workspace/ms-swift/output/a --add_version false"


def test_a_resume_replaces_and_drops_options():
    given = request(kind="megatron", args="--mcore-model /base --finetune true --dataset a b")
    command, overridden = _training.command(given, {"model": "/c", "mcore_model": None, "finetune": "false"})
    assert command[2:5] + command[9:] == ["--dataset", "a", "b", "--model", "/c", "--finetune", "false"]
    assert {"mcore_model", "output_dir", "dataset"} < set(overridden)


@pytest.mark.parametrize(
    ("name", "missing"),
    [
        *((name, None) for name in ("./dir:subset#500", "./dir:a/b", "hf::./dir#5", "a#1.jsonl", "a#1.jsonl#5")),
        *((name, None) for name in ("./b:c.jsonl#5", "org/data:subset#5", "ms::org/data")),
        ("./typo:subset#500", "./typo"),
        ("hf::/no/such#5", "/no/such"),
        ("typo.jsonl#5", "typo.jsonl"),
    ],
)
def test_a_dataset_is_looked_for_as_swift_does(tmp_path, monkeypatch, name, missing):
    monkeypatch.chdir(tmp_path)
    for path in ("dir", "a#1.jsonl", "b:c.jsonl"):
        (tmp_path / path).touch()
    assert job_tool.check(request(args=["--dataset", name]))["missing"] == [missing] * bool(missing)


def checked(path, text):
    path.write_bytes(text.encode())
    return job_tool.check(request(args=[str(path)]) | {"variables": ["NPROC_PER_NODE"], "path_options": ["dataset"]})


CONFIG = "tuner-type: lora\ndataset:\n  - /no/such#5\nhub_token: s3cret\nENV: {HF_TOKEN: s3cret, NPROC_PER_NODE: 2}\n"


@pytest.mark.parametrize("text", [CONFIG, "\ufeff---\n# 训练\n" + CONFIG.replace("\n", "\r\n")])
def test_swifts_configuration_file_is_read_without_its_secrets(tmp_path, text):
    found = checked(tmp_path / "job.yaml", text)
    options = {"tuner_type": "lora", "dataset": ["/no/such#5"], "hub_token": "[removed]"}
    assert (found["config"], found["missing"]) == ({"options": options, "env": {"NPROC_PER_NODE": "2"}}, ["/no/such"])


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.yml", "a: 1\n\tb: s3cret", "line 2 is no valid YAML"),
        ("a.yml", "", "it is no mapping of options"),
        ("a.yaml", "#" * 99999, "it is larger than 64 KiB"),
        ("a.json", '{"a": 1,}', "line 1"),
    ],
    ids=["tab", "empty", "large", "comma"],
)
def test_a_bad_configuration_file_is_named(tmp_path, name, text, said):
    assert said in checked(tmp_path / name, text)["config"]["error"]


@pytest.mark.parametrize("spelling", [["job.yaml"], ["--config", "job.yaml"]])
@pytest.mark.parametrize(("version", "before"), [("4.0.4", ["--config"]), ("4.4.2", [])])
def test_the_file_is_given_as_the_line_takes_it_and_without_what_the_command_sets(tmp_path, spelling, version, before):
    (tmp_path / "ms_swift-0.dist-info").mkdir()
    (tmp_path / "ms_swift-0.dist-info/METADATA").write_text(f"Name: ms_swift\nVersion: {version}\n")
    (tmp_path / "job.yaml").write_text("mcore_model: /base\nlr: 1.0e-5\noutput_dir: /else\n")
    (tmp_path / "megatron").write_text(f'#!/bin/sh\necho "$@"; cat ${len(before) + 2}')
    (tmp_path / "megatron").chmod(0o755)
    given = request(kind="megatron", args=spelling, output_folder=str(tmp_path))
    command, overridden = _training.command(given, {"mcore_model": None})
    job = given | {"output": ".", "rank": 0, "command": ["./megatron", *command[1:]], "overridden": overridden}
    subprocess.run(
        [sys.executable, "-c", _training.tool(), "run", json.dumps(job)], cwd=tmp_path, timeout=60, check=True
    )
    words, config = (tmp_path / "rank-0.log").read_text().splitlines()
    assert (words.split()[: len(before) + 1], config) == (["sft", *before], "lr: 1.0e-05")


PCI = [{"bus_id": f"0000:0{number}:00.0"} for number in range(4)]


@pytest.mark.parametrize("value", ["0,1", "0-1", [1, 0], "[0, 1]", "0000:00:00.0, 01:00.0"])
def test_spellings_of_a_choice_of_gpus(value):
    assert _gpu_choice.resolve(_gpu_choice.parse(value), None, PCI) == PCI[:2]


@pytest.mark.parametrize(
    ("value", "expected", "cause"),
    [
        ("4", 4, "lacks"),
        ("0", 8, "may mean other cards"),
        ([43200.0], 4, "base 60"),
        ("3-1", 4, "cannot hold"),
        ([], 4, "empty"),
    ],
)
def test_a_choice_that_cannot_be_met(value, expected, cause):
    with pytest.raises(Refusal, match=cause):
        _gpu_choice.resolve(_gpu_choice.parse(value), expected, PCI)


def test_a_job_may_open_more_files_than_its_container_gave_it(tmp_path):
    job = json.dumps({"output": str(tmp_path), "rank": 0, "command": ["sh", "-c", "ulimit -n"]})
    limited = ["sh", "-c", 'ulimit -Sn 1024 && exec "$@"', "-", sys.executable, "-c", _training.tool(), "run", job]
    subprocess.run(limited, check=True, timeout=60)
    assert int((tmp_path / "rank-0.log").read_text()) > 1024
