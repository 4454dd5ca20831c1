import json
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from lab import fleet
from roles.swift_train.files import smoke_test
from tests.support import real_swift, stages
from tests.support.acceptance import accept, firewall, named, traces
from tests.support.fleet import finish, play, run, sh, start
from tests.support.jobs import listed, logged, train, trainers, wait_for_checkpoint
from tests.support.pythons import call
from tests.support.real_swift import OFFLINE
from tests.support.releases import new_release

NODES = ["s1", "s2"]
CPU = ["--use_cpu", "true", "--ddp_backend", "gloo"]
SLOW = """import time
from swift.callbacks import TrainerCallback, callbacks_map
callbacks_map["slow"] = type("Slow", (TrainerCallback,), {"on_step_end": lambda *given, **more: time.sleep(0.3)})
"""


def install(inputs):
    """Both nodes import the same files: the lab's Debian, and a Python with ms-swift."""
    prefix = real_swift.installed()
    real_swift.write_inputs(inputs)
    (inputs / "cpu_resume.py").write_text(real_swift.CPU_RESUME)
    mirror = fleet.container_of("mirror")
    unpack = "cd /srv/shared; mkdir root tiny; tar -C root -xf /inputs/rootfs.tar.gz"
    assert mirror.exec_run(["sh", "-ec", unpack]).exit_code == 0
    mirror.put_archive("/srv/shared/tiny", call("tar", "-C", inputs, "-c", "."))
    with subprocess.Popen(["tar", "-C", "/", "-c", prefix.relative_to("/")], stdout=subprocess.PIPE) as tar:
        mirror.put_archive("/srv/shared/root", iter(lambda: tar.stdout.read(1 << 20), b""))
    command = f"tar -C /srv/shared/root -c . | docker import -c 'ENV PATH={prefix}/bin:/usr/bin' - real-swift:4.4"
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: sh(name, command), NODES))
    sh("s1", "rm -r /srv/shared/root")
    assert run().code == 0


@pytest.fixture(autouse=True)
def nodes(tmp_path):
    stages.converged(prepare=lambda _names: install(tmp_path), together=True)


def arguments(**changes):
    usual = dict(zip(smoke_test.FLAGS[:-2:2], smoke_test.FLAGS[1:-2:2], strict=True))
    inputs = {
        "--model": "/shared/tiny",
        "--dataset": "/shared/tiny/data.jsonl",
        "--external_plugins": "/shared/tiny/cpu_resume.py",
        "--use_cpu": True,
        "--ddp_backend": "gloo",
    }
    return usual | inputs | {f"--{name}": value for name, value in changes.items()}


def test_a_real_model_reaches_two_nodes_by_one_download_and_trains_there_with_no_network(tmp_path):
    model = {"name": "smol", "huggingface": "HuggingFaceTB/SmolLM2-135M-Instruct"}
    assets = {
        "swift_assets": [model | {"revision": "12fd25f77366fa6b3b4b768ec3050bf629380bac"}],
        "swift_assets_cache_folder": str(tmp_path / "cache"),
    }
    staged = run(**assets)
    assert (staged.states, staged.output.count("now model.safetensors")) == (dict.fromkeys(NODES, "ok"), 1)
    assert [sh(name, "ip route show default") for name in NODES] == ["", ""]
    own = {"model": "/assets/smol", "model_type": "llama", "template": "chatml", "tuner_type": "lora", "max_steps": 2}
    outcome = train("smol", args=arguments(**own, logging_steps=1))
    assert (outcome.code, "finished at step 2/2" in outcome.rows["s1"].text) == (0, True)
    # Random weights would give the logarithm of its 49,152 tokens, which is 10.8.
    assert logged("s1", "smol")[0]["loss"] < 7


def test_the_smoke_test_alone_and_in_a_rollout():
    outcome = train("smoke", "--limit=s1", kind="smoke", args=CPU)
    assert (outcome.code, "finished at step 20/20" in outcome.rows["s1"].text) == (0, True)
    smoke = {"swift_container_smoke_test": True, "swift_container_smoke_args": CPU[:2]}
    assert play("rollout", "--limit=s1", **smoke | new_release()).states == {"s1": "ok"}
    smoke["swift_container_smoke_args"] += ["--learning_rate", "1e9"]
    reverted = play("rollout", "--limit=s1", **smoke | new_release())
    assert (reverted.states, "did not fall" in reverted.output) == ({"s1": "reverted"}, True)


def test_a_job_across_two_nodes_defers_a_rollout_and_is_stopped_and_resumed():
    watcher = train(
        "pair", launcher=start, args=arguments(max_steps=600, logging_steps=20, save_steps=100), env=OFFLINE
    )
    wait_for_checkpoint("s1", "pair", 100)
    rollout = play("rollout", **new_release())
    assert (rollout.code, rollout.states) == (0, dict.fromkeys(NODES, "deferred"))
    assert "stopped at step" in train("pair", action="stop").rows["s1"].text
    assert (finish(watcher).code, [trainers(name) for name in NODES]) == (0, [[], []])
    assert [sh(name, "pgrep -c -f 'swift/cli/[s]ft' || true") for name in NODES] == ["0", "0"]

    resumed = train("pair", action="resume", env=OFFLINE)
    assert (resumed.code, "finished at step 600/600" in resumed.rows["s2"].text) == (0, True)
    steps = logged("s1", "pair")
    assert [step["global_step/max_steps"] for step in steps].count("1/600") == 1
    assert steps[-1]["loss"] < steps[0]["loss"] / 2
    assert json.loads(sh("s1", "cat /srv/shared/output/pair/args.json"))["global_world_size"] == 2


def test_neither_a_stop_nor_a_rollout_that_interrupts_the_job_repeats_a_step_or_changes_a_loss():
    def losses(name):
        return [(record["global_step/max_steps"], record["loss"]) for record in logged("s1", name)]

    sh("s1", f"echo {shlex.quote(SLOW)} >/srv/shared/tiny/slow.py")
    args = arguments(max_steps=300, logging_steps=1, save_steps=9000)
    assert train("through", args=args, env=OFFLINE).code == 0
    args |= {"--external_plugins": [args["--external_plugins"], "/shared/tiny/slow.py"], "--callbacks": "slow"}
    assert train("cut", args=args, env=OFFLINE, wait=False).code == 0
    assert "was saved" in train("cut", action="save").rows["s1"].text
    assert "was saved" in train("cut", action="stop").rows["s1"].text
    assert train("cut", action="resume", env=OFFLINE, wait=False).code == 0
    rollout = play("rollout", **new_release(), metax_interrupt_jobs=["cut"])
    assert (rollout.states, "was resumed from step" in rollout.rows["s1"].text) == (dict.fromkeys(NODES, "ok"), True)
    assert (train("cut", action="watch").code, len(losses("cut"))) == (0, 300)
    assert losses("cut") == losses("through")


def test_a_diverged_run_is_a_failure():
    outcome = train("diverged", "--limit=s1", args=arguments(learning_rate="1e9"), env=OFFLINE)
    assert sh("s1", "cat /srv/shared/output/diverged/rank-0.exit") == "0"
    assert (outcome.code, "the run diverged" in outcome.rows["s1"].text) == (2, True)


def test_grpo_from_swifts_own_file_is_listed_by_its_reward_and_resumed_three_steps_before_the_end(tmp_path):
    grpo = {"rlhf_type": "grpo", "reward_funcs": "letters", "num_generations": 4, "max_completion_length": 8}
    given = arguments(**grpo, max_steps=13, dataset="/shared/tiny/questions.jsonl#32", output_dir="/elsewhere")
    config = {name[2:]: value for name, value in given.items()} | {"ENV": OFFLINE}
    config["external_plugins"] = ["/shared/tiny/reward.py", config["external_plugins"]]
    sh("s1", f"echo {shlex.quote(yaml.safe_dump(config))} >/srv/shared/grpo.yaml")
    outcome = train("grpo", "--limit=s1", kind="rlhf", args={"config": "/shared/grpo.yaml"})
    assert ("finished at step 13/13, reward" in outcome.rows["s1"].text, "reward +---" in outcome.output) == (
        True,
        True,
    )

    sh("s1", "rm /srv/shared/output/grpo/checkpoint-13/trainer_state.json")
    resumed = train("grpo", action="resume")
    assert (resumed.states, "Resuming from checkpoint-10" in resumed.output) == ({"s1": "ok", "s2": "skipped"}, True)
    job = listed(tmp_path)[1]["grpo"]
    assert (job["state"], job["step"], [point["step"] for point in job["curve"]]) == ("succeeded", 13, [1, 5, 10])


def test_a_killed_worker_is_named_and_not_its_peer():
    watcher = train("cut", launcher=start, args=arguments(max_steps=9000, save_steps=50), env=OFFLINE)
    wait_for_checkpoint("s1", "cut", 50)
    sh("s2", "pkill -KILL -f 'python[0-9.]* -u .*swift/cli/[s]ft'")
    assert "rank 1 on s2 was killed with SIGKILL" in finish(watcher).rows["s1"].text
    shown = train("cut", action="logs").output
    assert shown.index("==> rank 1 on s2 (exit code 1, failed first)") < shown.index("==> rank 0 on s1")


def test_acceptance_with_real_torch_and_gloo_across_two_nodes(tmp_path):
    outcome, results = accept(tmp_path, metax_accept_device="cpu")
    assert (outcome.states, named(results)) == (dict.fromkeys(NODES, "ok"), {})
    for name, result in results.items():
        assert (result["versions"]["torch"][:4], "tested no GPU" in outcome.rows[name].text) == ("2.13", True)
        assert [key for key, figure in result["figures"].items() if min(figure["values"]) > 0] == [
            *("product", "memory", "host_copy", "all_reduce", "network")
        ]
    with firewall("s2", "--dport 29500 -j DROP"):
        outcome, results = accept(tmp_path, metax_accept_device="cpu")
    assert "traffic to its port 29500 is dropped" in outcome.rows["s2"].text
    # Without that setting, a torch that has no GPU is no pass.
    assert named(accept(tmp_path, "--limit=s1")[1]) == {"s1": [("accept_not_run", None)]}
    assert list(map(traces, NODES)) == [[], []]
