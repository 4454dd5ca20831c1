"""The same jobs on the stand-in trainer and on ms-swift. Both must write alike, and get the right verdict."""

import json
import math
import os
import shutil
import subprocess

import pytest

from plugins.module_utils._run import _reading
from plugins.module_utils._run._console import complaint
from plugins.plugin_utils._job import _arguments
from roles.swift_train.files import smoke_test
from tests.support import real_swift
from tests.support.local_job import LocalJob
from tests.support.modules import run_module
from tests.support.runs import standin

pytestmark = pytest.mark.full
USUAL = [*smoke_test.FLAGS, *"--use_cpu true --model . --dataset data.jsonl".split()]
STEPLESS = USUAL[: USUAL.index("--max_steps")] + USUAL[USUAL.index("--max_steps") + 2 :]
# The keys that a reader may rely on.
KEYS = """loss grad_norm reward reward_std eval_loss epoch train_runtime train_loss remaining_time elapsed_time
    last_model_checkpoint best_model_checkpoint best_metric global_step log_history""".split()
# transformers adds these to the next record, whichever that is.
CARRIED_OVER = ("reward", "reward_std")
SETTINGS = "tuner_type rlhf_type max_epochs early_stop_interval save_only_model global_world_size".split()
GRPO = """--rlhf_type grpo --dataset questions.jsonl --external_plugins reward.py --reward_funcs letters
    --num_generations 4 --max_completion_length 8"""
STABLE = "--val_dataset texts.jsonl --save_steps 2 --eval_steps 2 --early_stop_interval 2 --learning_rate 0"
WEIGHTS = "sft --max_steps 13 --tuner_type lora --save_only_model true"
RESUME = "--resume_from_checkpoint OUT/checkpoint-10"
# It also leaves the time to ask for a save.
OWN_PLUGIN = f"""{real_swift.CPU_RESUME}
import time
from swift.callbacks import TrainerCallback, callbacks_map
class Own(TrainerCallback):
    def on_step_end(self, *given, **more):
        print("the own callback")
        time.sleep(0.2)
callbacks_map["own"] = Own
"""
# Each job's starts, then its verdict, its ending and its last step.
JOBS = {
    "the last step is not logged": (["sft --max_steps 13"], "succeeded finished 13"),
    "max_epochs": (["sft --num_train_epochs 3 --max_epochs 1"], "succeeded on_purpose 16"),
    "early stopping": ([f"sft --max_steps 60 {STABLE}"], "succeeded on_purpose 6"),
    "pt": (["pt --max_steps 7 --dataset texts.jsonl"], "succeeded finished 7"),
    "DPO": (["rlhf --max_steps 7 --dataset pairs.jsonl"], "succeeded finished 7"),
    "GRPO": ([f"rlhf --max_steps 7 {GRPO}"], "succeeded finished 7"),
    "diverges": (["sft --max_steps 20 --learning_rate 1e9"], "diverged diverged 20"),
    "resumed three steps before the end": (
        ["sft --max_steps 13", f"sft --max_steps 13 {RESUME}"],
        "succeeded finished 13",
    ),
    "resumed from weights": ([WEIGHTS, f"{WEIGHTS} {RESUME} --resume_only_model true"], "succeeded finished 13"),
    "an exception": (["sft --max_steps 13 --resume_from_checkpoint ."], "failed crashed 0"),
}


@pytest.fixture(scope="module")
def programs():
    return real_swift.installed() / "bin"


@pytest.fixture
def real(programs, tmp_path, monkeypatch):
    real_swift.write_inputs(tmp_path)
    monkeypatch.chdir(tmp_path)
    usual = os.environ | real_swift.OFFLINE | dict.fromkeys(("MODELSCOPE_CACHE", "HF_HOME"), str(tmp_path / "cache"))

    def real(program, *words, **env):
        command = [programs / program, *words]
        done = subprocess.run(command, env=usual | env, capture_output=True, text=True, timeout=600, check=False)
        return done.returncode, done.stdout + done.stderr

    return real


def shape(record):
    keys = {key for key in KEYS if key in record and not ("train_runtime" in record and key in CARRIED_OVER)}
    saved = os.path.basename(record.get("last_model_checkpoint") or "")
    finite = math.isfinite(record.get("grad_norm", 0))
    return record.get("global_step/max_steps"), keys, finite, record.get("global_step"), saved


def written(folder):
    settings = json.loads((folder / "args.json").read_text())
    unread = ("README.md", "additional_config.json")
    return {
        "records": [shape(json.loads(line)) for line in (folder / "logging.jsonl").read_text().splitlines()],
        "files": sorted(
            str(path.relative_to(folder)) for path in folder.glob("checkpoint-*/*") if path.name not in unread
        ),
        "settings": {key: settings.get(key) for key in SETTINGS},
    }


def order_of(checkpoint):
    names = [path for path in checkpoint.iterdir() if path.suffix in (".safetensors", ".pt", ".pth")]
    times = {path.name: path.stat().st_mtime_ns for path in [*names, checkpoint / "trainer_state.json"]}
    order = ["model.safetensors", "optimizer.pt", "scheduler.pt", "rng_state.pth", "trainer_state.json"]
    return [times[name] for name in order if name in times]


@pytest.mark.parametrize(("starts", "wanted"), JOBS.values(), ids=JOBS)
def test_both_write_alike_and_get_the_right_verdict(real, tmp_path, starts, wanted):
    folders = {real: tmp_path / "real", standin: tmp_path / "standin"}
    for swift, folder in folders.items():
        for start in starts:
            command, *words = start.replace("OUT", str(folder)).split()
            code, output = swift("swift", command, *STEPLESS, *words, "--output_dir", str(folder))
        for given in ({"exit_code": code}, {}):
            run = run_module("swift_run_info", path=str(folder), **given)
            assert f"{run['verdict']} {run['ending']} {run['step']}" == wanted, output
            assert (run["checkpoint_step"] or 0, run["weights_only"]) == (run["step"], WEIGHTS in starts)
        for checkpoint in folder.glob("checkpoint-*"):
            assert order_of(checkpoint) == sorted(order_of(checkpoint))
    assert written(folders[standin]) == written(folders[real])


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_job_that_is_saved_stopped_and_resumed_has_the_losses_of_one_that_ran_through(
    real, programs, tmp_path, ranks
):
    (tmp_path / "own.py").write_text(OWN_PLUGIN)
    config = {"external_plugins": [str(tmp_path / "own.py")], "callbacks": ["own"]}
    (tmp_path / "job.json").write_text(json.dumps(config))
    words = ["job.json", *USUAL, *"--max_steps 30 --logging_steps 1 --save_steps 900 --tuner_type lora".split()]
    env = real_swift.OFFLINE | dict.fromkeys(("MODELSCOPE_CACHE", "HF_HOME"), str(tmp_path / "cache"))
    if ranks > 1:
        words, env = [*words, "--ddp_backend", "gloo"], env | {"NPROC_PER_NODE": "2", "MASTER_PORT": "29612"}
    words = _arguments.without(words, ["add_version"])
    through, cut = (LocalJob(tmp_path / name, words, programs=programs, env=env, configured=config) for name in "ab")
    with through.running() as keeper:
        keeper.wait(600)
    with cut.running():
        cut.wait_for_step(2)
        first, last = cut.save("and go on"), cut.save("and wait", 600)
    with cut.running(_reading.read(cut.output).resume_args) as keeper:
        keeper.wait(600)
    assert (first < last < 30, len(through.losses()), cut.losses()) == (True, 30, through.losses())
    assert "the own callback" in (cut.output / "rank-0.log").read_text()

    # As on a machine that has never seen the collection.
    checkpoint = shutil.move(cut.output / f"checkpoint-{first}", tmp_path / "elsewhere")
    shutil.rmtree(cut.output)
    asked = ["--val_dataset", "questions.jsonl#1", "--max_new_tokens", "2"]
    for words in (["infer", *asked], ["export", "--merge_lora", "true"]) * (ranks == 1):
        code, output = real("swift", *words, "--adapters", str(checkpoint), "--device_map", "cpu")
        assert (code, "metax_job_callback" in output) == (0, False), output


def test_under_torchrun_both_show_the_workers_error(real, tmp_path):
    for swift in (real, standin):
        words = [
            *USUAL,
            "--ddp_backend",
            "gloo",
            "--resume_from_checkpoint",
            ".",
            "--output_dir",
            str(tmp_path / "out"),
        ]
        code, output = swift("swift", "sft", *words, NPROC_PER_NODE="1")
        said = complaint(output)
        assert (code, said.kind, said.worker_code, "Error: " in said.line) == (1, "traceback", 1, True), output
