import json
import re
import tarfile
from contextlib import ExitStack, contextmanager

import pytest

from tests.support import stages
from tests.support.fleet import faults, job, kill, output_of, play, sh, start
from tests.support.hosts import full_disk, stopped_docker
from tests.support.jobs import logged, train, trainers, wait_for_checkpoint
from tests.support.releases import BAD_SETTINGS, new_release

pytestmark = pytest.mark.usefixtures("converged")
NODES = ["t1", "t2"]


def test_a_job_outlives_its_controller_defers_a_rollout_and_is_stopped_and_resumed():
    odd = "it's $(touch /pwned); `id`\n一"
    settings = {"args": {"max_steps": 90, "save_steps": 2, "lab_step_seconds": 1, "system": odd}}
    first = train("long", "-vvv", launcher=start, env={"HF_TOKEN": "hf_s3cret"}, **settings)
    wait_for_checkpoint("t1", "long", 2)
    kill(first)
    before = [trainers(name) for name in NODES]
    assert "hf_s3cret" not in output_of(first) + sh(
        "t2", "ps -ww -eo args; journalctl; cat /var/lib/metax-fleet/jobs/* /var/lib/metax-fleet/proofs/*"
    )
    assert json.loads(sh("t1", "cat /srv/shared/output/long/args.json"))["system"] == odd

    assert "running at step" in train("long", wait=False, **settings).rows["t1"].text
    rollout = play("rollout", **new_release())
    assert (rollout.code, rollout.states) == (0, dict.fromkeys(NODES, "deferred"))
    assert [trainers(name) for name in NODES] == before

    assert "stopped at step" in train("long", action="stop").rows["t2"].text
    assert [sh(name, "docker top swift | grep -c swift || true") for name in NODES] == ["0", "0"]
    sh("t1", "mkdir /srv/shared/output/long/checkpoint-88")
    resumed = train("long", action="resume", args=settings["args"] | {"lab_step_seconds": 0.01})
    assert (resumed.code, "finished at step 90/90" in resumed.rows["t1"].text) == (0, True)
    assert "checkpoint-88 lacks a whole trainer_state.json, and was passed over" in resumed.output
    assert "loss +---" in resumed.output
    assert [step["global_step/max_steps"] for step in logged("t1", "long")].count("1/90") == 1


@pytest.mark.full
def test_a_job_is_stopped_beside_bad_settings_that_a_stop_does_not_use():
    assert train("long", "--limit=t1", args={"max_steps": 900, "lab_step_seconds": 1}, wait=False).code == 0
    assert trainers("t1")
    outcome = play("train", "--limit=t1", swift_train_name="long", swift_train_action="stop", **BAD_SETTINGS)
    assert (outcome.code, trainers("t1")) == (0, [])


@pytest.mark.full
def test_a_diverged_run_that_exits_0_is_a_failure():
    outcome = train("diverged", args="--learning_rate 100", output_folder="/workspace/ms-swift/output")
    assert (outcome.code, "the run diverged" in outcome.rows["t1"].text) == (2, True)
    blind = train("diverged", action="resume")
    assert "t2 cannot see all of" in blind.rows["t1"].text


def test_a_rank_that_fails_to_start_takes_the_others_down_and_leads_the_logs(tmp_path):
    outcome = train("broken", "-v", args={"lab_failing_rank": 1}, env={"HF_TOKEN": "hf_s3cret"})
    assert (outcome.code, "rank 1 on t2 exited 1 with a Python traceback: ImportError" in outcome.rows["t1"].text) == (
        2,
        True,
    )
    assert ("hf_s3cret" in outcome.output, trainers("t1")) == (False, [])
    assert "swift_train_action=logs" in outcome.rows["t1"].next

    shown = train("broken", "-vvv", action="logs", log_folder=str(tmp_path))
    assert (shown.code, re.findall(r"^==> rank (\d) on (t\d)", shown.output, re.M)) == (0, [("1", "t2"), ("0", "t1")])
    fetched = (tmp_path / "broken-rank-1-t2.log").read_text()
    assert fetched == sh("t2", "cat /srv/shared/output/broken/rank-1.log").replace("hf_s3cret", "[removed]") + "\n"
    assert ("cannot start with [removed]" in shown.output, "hf_s3cret" in shown.output) == (True, False)


@pytest.mark.full
def test_nothing_starts_unless_every_node_is_ready():
    with job("t2"):
        assert "t2 is not ready (busy" in train("early", kind="smoke").rows["t1"].text
    with faults("t2", "link-down"):
        assert "t2 is not ready (health is unhealthy" in train("early", kind="smoke").rows["t1"].text
    assert "/data/typo.jsonl does not exist" in train("early", args="--dataset /data/typo.jsonl#5").rows["t1"].text
    assert sh("t1", "find /srv/shared /var/lib/metax-fleet -name 'early*'") == ""


@pytest.mark.full
def test_a_hung_job_is_reported_with_evidence_and_left_running(tmp_path):
    outcome = train(
        "hung", "--limit=t1", args={"lab_step_seconds": 999}, stall_timeout=4, metax_bundle_folder=str(tmp_path)
    )
    assert (outcome.code, "no progress for" in outcome.rows["t1"].text, bool(trainers("t1"))) == (2, True, True)
    with tarfile.open(next(tmp_path.iterdir())) as bundle:
        assert {"job.log", "mx-smi/table.txt"} < {name.partition("/")[2] for name in bundle.getnames()}
    assert (train("hung", action="stop").code, trainers("t1")) == (0, [])


@pytest.mark.full
def test_preprocessing_that_prints_is_no_hang():
    assert train("slow", "--limit=t1", args={"lab_preprocessing_seconds": 15}, stall_timeout=5).code == 0


@pytest.mark.full
def test_upstreams_example_runs_with_a_warning():
    outcome = train("example", "--limit=t1", script="examples/train/full/train.sh")
    assert (outcome.code, "finished at step 20/20" in outcome.rows["t1"].text) == (0, True)
    assert "asks for 76 GiB" in outcome.output


@contextmanager
def truncated(name):
    sh("t1", f": >/var/lib/metax-fleet/jobs/{name}.json")
    yield


@contextmanager
def full_root_disk():
    """Also the folders into which Ansible and Python would unpack a module."""
    with ExitStack() as stack:
        for folder in ("/var/lib/metax-fleet", "/tmp", "/var/tmp", "/home/ops"):
            stack.enter_context(full_disk("t1", folder))
        yield


@pytest.mark.full
@pytest.mark.parametrize(
    ("trouble", "pipelining"),
    [
        (lambda: truncated("other"), True),
        (lambda: truncated("long"), True),
        (lambda: stopped_docker("t1"), True),
        (full_root_disk, True),
        (full_root_disk, False),
    ],
    ids=["another's record", "its own record", "no Docker", "full disk", "full disk without pipelining"],
)
def test_a_job_can_always_be_stopped(trouble, pipelining):
    assert train("long", "--limit=t1", args={"max_steps": 900, "lab_step_seconds": 1}, wait=False).code == 0
    assert trainers("t1")
    with stages.at_risk("t1"), trouble():
        outcome = train("long", "--limit=t1", f"-eansible_pipelining={pipelining}", action="stop")
    assert (outcome.code, "job long: stopped" in outcome.rows["t1"].text, trainers("t1")) == (0, True, [])


def test_a_package_that_the_arguments_need_is_named_before_anything_starts():
    outcome = train("needy", args="--deepspeed=zero2 --attn_impl flash_attn --use_vllm false")
    text = outcome.rows["t2"].text
    assert (outcome.code, "lacks DeepSpeed (for --deepspeed) and flash-attn (for --attn_impl)." in text) == (2, True)
    assert "swift_image_ref" in text
    assert [sh(name, "find /srv/shared /var/lib/metax-fleet -name 'needy*'") for name in NODES] == ["", ""]
