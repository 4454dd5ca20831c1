import hashlib
import json
import re
import shlex
import subprocess

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from lab import SSH_KEY, fleet
from tests.support import stages
from tests.support.fleet import ROOT, inspect, play, sh

HOSTS = yaml.safe_load((ROOT / "molecule/matrix/inventory/hosts.yml").read_text())["metax_gpu"]["hosts"]
ONE = {"swift_image_line": "4.4", "swift_image_mode": "fast", "swift_image_profile": "megatron"}
SOURCES = {"swift": "ms-swift", "megatron": "megatron-core", "vllm": "vllm", "vllm_metax": "vllm-metax"}
LIST_PACKAGES = (
    "import importlib.metadata as m, json; print(json.dumps({d.name: d.version for d in m.distributions()}))"
)


def build(_names):
    assert play("build", "--limit=builder").code == 0


@pytest.fixture(scope="module")
def built():
    stages.reach("built", build)


def inside(image, command):
    return sh("builder", f"docker run --rm --network none {image} bash -c {shlex.quote(command)}")


def packages(image):
    found = json.loads(inside(image, f"cd / && python -c {shlex.quote(LIST_PACKAGES)}"))
    return {canonicalize_name(name): version for name, version in found.items()}


@pytest.mark.parametrize("host", HOSTS)
def test_the_image_holds_what_its_recipe_says(built, host, tmp_path):
    ordered = play("build", f"--limit={host}", swift_image_context_folder=str(tmp_path))
    image = re.search(r"-t (swift:\S+)", ordered.rows[host].text)[1]
    manifest = json.loads(inside(image, "cat /etc/swift-image/manifest.json"))
    recipe, pins, found = manifest["recipe"], manifest["recipe"]["pins"], packages(image)
    digest = hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()[:12]
    assert image == f"swift:{recipe['line']}-{recipe['mode']}-{digest}", "the manifest has another recipe than the tag"
    assert {name: recipe[name.removeprefix("swift_image_")] for name in HOSTS[host]} == HOSTS[host]
    for source in set(SOURCES) & set(pins):
        assert found[SOURCES[source]].partition("+")[0] == pins[source].rpartition("v")[2]
    installed = [
        text for key in ("torch_packages", "vendor_packages", "extra_requirements") for text in recipe.get(key, [])
    ]
    installed += [f"transformer_engine=={pins['transformer_engine']}"] if "transformer_engine" in pins else []
    held = [*recipe.get("overrides", []), *recipe.get("constraints", [])]
    for text in installed + [text for text in held if canonicalize_name(Requirement(text).name) in found]:
        wanted = Requirement(text)
        assert wanted.specifier.contains(found[canonicalize_name(wanted.name)]), text
    assert not set(recipe.get("removed", [])) & set(found)
    assert "+metax" in found["torch"]
    assert (found["numpy"], found["pyarrow"]) == ("1.26.4", "25.0.1")
    if recipe.get("profile") == "vllm":
        assert (found["torch"][:4], "mcoplib" in found, "transformer-engine" in found) == ("2.10", True, False)
    if recipe["mode"] == "full":
        rpms = inside(image, "rpm -qa --qf '%{NAME}-%{VERSION}\n'")
        assert f"maca_sdk-{pins['maca']}." in rpms
        assert ("mxreport" in rpms) == (recipe["line"] != "4.0")

    assert manifest["packages"] == found
    assert set(manifest["commits"]) == set(SOURCES) & set(pins)
    assert inspect("builder", image)["Config"]["Labels"]["gpufleet.metax.pin.swift"] == pins["swift"]
    leftovers = "find /tmp /root/.cache /var/cache/dnf -mindepth 1; find /workspace -name .git -o -name build"
    assert inside(image, f"({leftovers}) 2>/dev/null; true") == ""


def pinned(**pins):
    return {"swift_image_pins": {"python": "3.13"} | pins}


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        (pinned(base_image="172.29.77.2:5000/opensource/public-ai-release/maca/not-metax:1"), "not MetaX's build"),
        ({"swift_image_steps": ["pip install torch==2.13.0"]}, "torch is 2.13.0, not MetaX's build"),
        (pinned(swift="unpatchable"), "The Swift patch matched nothing"),
        (pinned(megatron="unpatchable"), "The Megatron patch matched nothing"),
        ({"swift_image_steps": ["pip install torchao"]}, "the CUDA-only package torchao is still installed"),
        ({"swift_image_steps": ["pip install -U diffusers"]}, "diffusers==0.35.2 is wanted, but 99 is installed"),
        ({"swift_image_steps": ["pip install -U pyarrow"]}, "pyarrow 27.0.0 cannot be imported beside numpy"),
        ({"swift_image_verify_commits": True}, "set swift_image_pins.megatron_commit if you trust it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_image_fails_its_build(built, variables, cause):
    outcome = play("build", "--limit=builder", **ONE | variables)
    assert outcome.code == 2
    assert cause in outcome.rows["builder"].text


def test_a_users_additions_and_a_plain_docker_build(built, tmp_path):
    own = {
        "swift_image_packages": ["trl==0.29.1"],
        "swift_image_env": {"MOTTO": 'it\'s "$HOME" \\ $(id)'},
        "swift_image_steps": ['echo 一 >/opt/mine\necho "$MOTTO" >>/opt/mine'],
    }
    outcome = play("build", "--limit=4.4-fast", swift_image_context_folder=str(tmp_path), **own)
    assert re.search(r"docker build --network host -t swift:4.4-fast-\w+ ", outcome.rows["4.4-fast"].text)
    context = subprocess.run(["tar", "-C", next(tmp_path.iterdir()), "-c", "."], capture_output=True, check=True)
    ssh = ["ssh", *fleet.SSH_OPTIONS, "-i", SSH_KEY, "ops@172.29.77.41"]
    subprocess.run([*ssh, "sudo docker build --network host -t plain -"], input=context.stdout, timeout=600, check=True)
    assert packages("plain")["trl"] == "0.29.1"
    assert inside("plain", "cat /opt/mine").splitlines() == ["一", own["swift_image_env"]["MOTTO"]]
