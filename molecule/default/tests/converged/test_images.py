import json

import pytest

from tests.support.fleet import inspect, play, sh

FAST, FULL = "gpu1", "gpu3"
pytestmark = pytest.mark.usefixtures("converged_once")
both_modes = pytest.mark.parametrize("name", [FAST, FULL])


def inside(name, command):
    return sh(name, f"docker exec swift {command}")


def packages(name):
    return json.loads(inside(name, "cat /etc/swift-image/manifest.json"))["packages"]


@both_modes
def test_the_stack_ends_on_metax_torch_2_8(name):
    expected = {
        "torch": "2.8.0+metax3.7.0.7",
        "transformer-engine": "2.13.0+2b7ba8da.maca3.7.1.0.torch2.8",
        "ms-swift": "4.4.0",
        "megatron-core": "0.16.0",
        "mcore-bridge": "1.6.1",
        "transformers": "5.3.0",
        "diffusers": "0.35.2",
        "pyarrow": "25.0.0",
        "deepspeed": "0.16.5+maca3.5.3.15",
    }
    assert expected.items() <= packages(name).items()
    assert inside(name, "python -c 'import torch; print(torch.__version__)'") == expected["torch"]


def test_the_full_image_builds_the_rest_too():
    expected = {"vllm": "0.22.0+empty", "vllm-metax": "0.22.0", "numpy": "1.26.4", "datasets": "3.6.0"}
    assert expected.items() <= packages(FULL).items()
    assert inside(FULL, "rpm -q --qf '%{VERSION}' maca_sdk") == "3.8.0.23"
    assert inside(FULL, "readlink /root/cu-bridge/CUDA_DIR/bin/cucc") == "nvcc"


@both_modes
def test_cuda_only_packages_are_gone(name):
    assert not {"torchao", "flashinfer-python", "cupy-cuda12x"} & set(packages(name))
    assert "flashinfer" in packages(name)


@both_modes
def test_both_patches_took(name):
    loaded = inside(name, "sh -c 'cd / && python -c \"import swift, sys; print(*sys.modules)\"'")
    assert "vllm_metax.patch" in loaded.split()
    assert "/bin/cucc" in inside(name, "cat /workspace/Megatron-LM/megatron/legacy/fused_kernels/__init__.py")


@pytest.mark.parametrize(("name", "tag"), [(FAST, "swift:v4.4.0-with-metax-base"), (FULL, "swift:v4.4.0")])
def test_upstreams_tag_names_the_running_image(name, tag):
    assert inspect(name, tag)["Id"] == inspect(name, "swift")["Image"]


@both_modes
def test_the_build_log_is_kept(name):
    assert "== Install ms-swift" in sh(name, "cat /var/lib/metax-fleet/builds/*/build.log")


def test_a_build_makes_the_next_image_and_leaves_the_container(converged):
    before = inspect(FAST, "swift")
    outcome = play("build", f"--limit={FAST}", swift_image_pins={"python": "3.13", "swift": "v4.4.2"})
    assert (outcome.code, outcome.states) == (0, {FAST: "ok"})
    assert inspect(FAST, "swift:v4.4.2-with-metax-base")["Id"] != before["Image"]
    assert inspect(FAST, "swift")["State"] == before["State"]
