"""What a job needs of its container: a device for each rank, and the packages of its arguments."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from lab.sim.faults import server_with
from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._base._process import Completed
from plugins.module_utils._docker import _engine
from plugins.module_utils._job import _job_survey
from plugins.module_utils._safety import _gate
from plugins.plugin_utils._core._plan import plain
from plugins.plugin_utils._job import _job_launch, _needs, _training
from roles.swift_train.files import job_tool
from tests.support import plans
from tests.support.modules import health_of
from tests.support.offers import UNUSED

BUSES = [gpu.bus_id for gpu in server_with().gpus]


def planned(
    count=8,
    faults="",
    *,
    boards=0,
    container_env=None,
    missing=job_tool.OPTIONAL_MODULES,
    ref=None,
    config=(),
    near=(),
    **given,
):
    variables = {f"swift_train_{key}": value for key, value in {"name": "a", "args": "--model m", **given}.items()}
    variables["swift_image_ref"] = ref
    resumed = given.get("action") == "resume"
    job = {
        "last": None,
        "earlier": None,
        "request": plans.probes("train", **variables)["job"]["request"],
        "files": UNUSED
        | {"missing": [], "missing_modules": missing, "has_checkpoints": resumed, "config": dict(config)},
        "image": "i",
        "boards": BUSES[:boards],
        "devices": {"count": count, "why": "no torch"},
        "env": container_env or {},
        "volumes": ["/workspace"],
    }
    node = {
        "refusals": {},
        "job": job,
        "mounts": {"present": None},
        "gate": {"state": "idle", "reason": "", "hold": None},
        "gpus": {"pci": [{"bus_id": bus} for bus in BUSES]},
        "health": health_of(server_with(*faults.split())),
        "network": {
            "interface": "eth0",
            "rdma": [
                {"adapter": name, "port": "1", "state": "ACTIVE", "beside_gpu": name in near}
                for name in ("mlx5_1", "mlx5_10")
            ],
            "addresses": {"eth0": "10.0.0.1"},
            "port": 29500,
        },
    }
    return plans.plan("train", node, **variables | ({"swift_train_args": None} if resumed else {}))


def ranks(*args, **settings):
    launch = _job_launch.decide(["x"], {"x": plain(planned(*args, **settings).arguments)}, "t")["launches"]["x"]
    return int(launch["env"].get("NPROC_PER_NODE", 0))


@pytest.mark.parametrize(
    ("count", "faults", "settings", "wanted"),
    [
        (8, "", {}, 8),
        (16, "two-dies", {}, 16),
        (16, "", {}, 16),
        (4, "two-dies", {"boards": 2}, 4),
        (None, "", {}, 8),
        (None, "", {"boards": 2}, 2),
        (None, "two-dies", {}, 16),
        (15, "two-dies", {"processes": 8}, 8),
        (16, "two-dies", {"container_env": {"MACA_VISIBLE_DEVICES": "0,1,2"}}, 3),
        (8, "", {"container_env": {"CUDA_VISIBLE_DEVICES": "0"}, "env": {"CUDA_VISIBLE_DEVICES": "0, 1,"}}, 2),
        (8, "", {"config": {"env": {"NPROC_PER_NODE": "2"}}}, 2),
        (8, "", {"config": {"env": {"CUDA_VISIBLE_DEVICES": "0,1,2"}}}, 3),
        (0, "", {"args": "--use_cpu true"}, 8),
        (0, "", {"config": {"options": {"use_cpu": True}}}, 8),
        (0, "", {"env": {"PATH": "/opt/other/bin"}}, 8),
        (0, "", {"script": "/run.sh"}, 0),
    ],
)
def test_ranks(count, faults, settings, wanted):
    assert ranks(count, faults, **settings) == wanted


@pytest.mark.parametrize(
    ("count", "faults", "settings", "needed"),
    [
        (15, "two-dies", {}, 16),
        (8, "two-dies", {}, 16),
        (15, "two-dies", {"processes": 16}, 16),
        (3, "two-dies", {"boards": 2}, 4),
        (7, "", {}, 8),
        (7, "", {"action": "resume"}, 8),
        (7, "", {"script": "/run.sh"}, 8),
        (0, "", {}, 8),
        (2, "", {"boards": 2, "env": {"CUDA_VISIBLE_DEVICES": "0,1,2"}}, 3),
    ],
)
def test_too_few_devices_start_nothing(count, faults, settings, needed):
    with pytest.raises(Refusal, match=f"finds {count} of {needed} devices. Nothing was started"):
        ranks(count, faults, **settings)


def test_a_count_that_is_only_assumed_is_said():
    assert plans.notes(planned(None)) == ["torch did not count the devices (no torch), so 8 were assumed."]
    assert plans.notes(planned(8)) == []


@pytest.mark.parametrize(
    ("work", "done", "count"),
    [
        ([], Completed(0, 'a banner 3\n{"devices": 16}\ngoodbye\n'), 16),
        ([], Completed(1, "", "No module named 'torch'"), None),
        ([], Completed(None, trouble="timeout"), None),
        (["a job"], Completed(0, '{"devices": 16}'), None),
    ],
)
def test_counting_in_the_container(monkeypatch, work, done, count):
    monkeypatch.setattr(_gate, "work_in", lambda _id: work)
    monkeypatch.setattr(_engine, "execute", lambda *_: done)
    assert _job_survey._count_devices(SimpleNamespace(id="a", environment={}), "")["count"] == count


@pytest.mark.parametrize("action", ["resume", "watch", "stop", "logs"])
def test_only_a_launch_asks_what_the_node_offers(action):
    assert bool(plans.probes("train", swift_train_name="a", swift_train_action=action)) is (action == "resume")


@pytest.mark.parametrize(
    ("settings", "given", "noted"),
    [
        ({}, "=mlx5_1,mlx5_10", False),
        ({"near": ["mlx5_1"]}, "=mlx5_1", True),
        ({"near": ["mlx5_1"], "adapters": "mlx5_10"}, "=mlx5_10", False),
        ({"interface": "eth0", "container_env": {"MCCL_IB_HCA": "mlx5"}}, None, False),
    ],
)
def test_mccl_gets_exactly_the_adapters_beside_the_gpus(settings, given, noted):
    plan = planned(**settings)
    assert (plan.arguments["env"].get("MCCL_IB_HCA"), "not given mlx5_10" in "".join(plans.notes(plan))) == (
        given,
        noted,
    )


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"options": {"deepspeed": "zero2"}}, "lacks DeepSpeed"),
        ({"options": {"hub_token": "[removed]"}}, "/job.yaml holds hub_token"),
        ({"error": "line 2 is no valid YAML"}, "/job.yaml cannot be read: line 2"),
    ],
)
def test_swifts_configuration_file_is_checked_too(config, said):
    with pytest.raises(Refusal, match=said):
        ranks(args=["/job.yaml"], config=config)


@pytest.mark.parametrize("action", ["start", "resume"])
@pytest.mark.parametrize(
    ("args", "said"),
    [
        ({"deepspeed": "zero2"}, r"DeepSpeed \(for --deepspeed\).*swift_image_packages.*swift_image_revision: 2"),
        ({"deepspeed": {"zero_optimization": {"stage": 2}}}, "DeepSpeed"),
        ("--deepspeed none --deepspeed=/ds.json", "DeepSpeed"),
        ("--teacher_deepspeed zero3", "DeepSpeed"),
        ("--attn_impl flash_attn", "flash-attn .*Add flash_attn to swift_image_packages"),
        ("--attn-impl=flash_attention_2", "flash-attn"),
        ("--attn_impl flash_attention_3", "flash-attn 3"),
        ("--attention_backend flash", "flash-attn"),
        ({"use_vllm": True}, "vLLM .*swift_image_profile: vllm.*swift_image_pins"),
        ("--use_vllm --model m", "vLLM"),
        ("--infer_backend vllm", "vLLM"),
        ("--use_vllm Y --deepspeed zero2", "DeepSpeed .* and vLLM"),
    ],
)
def test_a_missing_package_is_named(args, said, action):
    with pytest.raises(Refusal, match=f"The container on x lacks {said}"):
        ranks(args=args, action=action)
    assert ranks(args=args, action=action, missing=[]) == 8


@pytest.mark.parametrize(
    "args",
    [
        {"deepspeed": None, "use_vllm": False},
        {"deepspeed": ""},
        "--use_vllm true --use_vllm=0",
        "--use_vllm true --no_use_vllm",
        "--attn_impl flash_attn --attn-impl sdpa",
        "--attention_backend unfused --infer_backend transformers",
        "--system deepspeed --deepspeed_autotp_size 2 --run_name flash_attn",
    ],
)
def test_arguments_that_need_nothing(args):
    assert ranks(args=args) == 8


def test_an_image_of_the_users_has_another_remedy():
    with pytest.raises(Refusal, match="Set swift_image_ref to one that has") as refusal:
        ranks(args="--deepspeed zero2", ref="site/swift:1")
    assert "swift_image_revision" not in str(refusal.value)


def test_one_node_without_the_package_keeps_all_from_starting():
    offers = {"x": planned(args="--deepspeed zero2", missing=[]), "y": planned(args="--deepspeed zero2")}
    with pytest.raises(Refusal, match="on y lacks DeepSpeed"):
        _job_launch.decide(["x", "y"], {host: plan.arguments for host, plan in offers.items()}, "t")


@pytest.mark.parametrize("settings", [{"script": "/run.sh"}, {"env": {"PYTHONPATH": "/shared/site"}}])
def test_a_job_that_may_bring_the_package_is_only_warned(settings):
    plan = planned(args="--deepspeed zero2", **settings)
    assert (plan.arguments["lack"], "lacks DeepSpeed" in plans.notes(plan)[0]) == (None, True)


def test_the_tool_finds_packages_without_importing_them_and_counts_past_a_choice(tmp_path):
    def tool(command, **job):
        argv = [sys.executable, "-S", "-c", _training.tool(), command, json.dumps(job)]
        env = {"CUDA_VISIBLE_DEVICES": "0"}
        return json.loads(
            subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, timeout=60, check=True).stdout
        )

    (tmp_path / "vllm").mkdir()
    (tmp_path / "deepspeed.py").write_text("raise SystemExit(1)")
    (tmp_path / "torch.py").write_text(
        "import os\nclass cuda:\n    device_count = lambda: 1 if 'CUDA_VISIBLE_DEVICES' in os.environ else 16"
    )
    missing = tool("check", output="out", paths=[])["missing_modules"]
    assert set(missing) == {package.module for package in _needs.PACKAGES} - {"deepspeed"}
    assert tool("devices") == {"devices": 16}
