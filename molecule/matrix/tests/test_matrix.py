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
from plugins.plugin_utils._image import _lock
from tests.support import stages
from tests.support.fleet import ROOT, inspect, play, sh

HOSTS = yaml.safe_load((ROOT / "molecule/matrix/inventory/hosts.yml").read_text())["metax_gpu"]["hosts"]
ONE = {"swift_image_line": "4.4", "swift_image_mode": "fast", "swift_image_profile": "megatron"}
WRONG_TORCH = "mamba_ssm==2.2.4+metax3.8.0.7torch2.10"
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


def check_lock(recipe, found, manifest):
    locked = dict(line.split("==") for line in _lock.path(recipe).read_text().splitlines()[1:])
    # A fast build keeps what its base has, unless the recipe forbids that version.
    kept = {"setuptools": "79.0.1", "wheel": "0.45.1", "packaging": "25.0", "peft": "0.17.0"}
    wanted = locked | (kept if recipe["mode"] == "fast" else {})
    assert {name: found[name] for name in found.keys() & wanted}.items() <= wanted.items()
    assert (manifest["released"], found["deepspeed"]) == ([], "0.16.5+maca3.5.3.15")
    others = {name for name, version in found.items() if version.endswith("torch2.10")}
    assert recipe.get("profile") == "vllm" or others == set(manifest["other_torch"]) - {"vllm-metax"}


def image_of(host, folder):
    ordered = play("build", f"--limit={host}", swift_image_context_folder=str(folder))
    return re.search(r"-t (swift:\S+)", ordered.rows[host].text)[1]


@pytest.mark.parametrize("host", HOSTS)
def test_the_image_holds_what_its_recipe_says(built, host, tmp_path):
    image = image_of(host, tmp_path)
    manifest = json.loads(inside(image, "cat /etc/swift-image/manifest.json"))
    recipe, pins, found = manifest["recipe"], manifest["recipe"]["pins"], packages(image)
    digest = hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()[:12]
    assert image == f"swift:{recipe['line']}-{recipe['mode']}-{digest}", "the manifest has another recipe than the tag"
    assert {name: ({"revision": 1} | recipe)[name.removeprefix("swift_image_")] for name in HOSTS[host]} == HOSTS[host]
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
    assert (found["numpy"], found["pyarrow"] < "26") == ("1.26.4", True)
    if "lock" in recipe:
        check_lock(recipe, found, manifest)
    if recipe.get("profile") == "vllm":
        assert (found["torch"][:4], "mcoplib" in found, "transformer-engine" in found) == ("2.10", True, False)
    if recipe["mode"] == "full":
        assert f"Version:{pins['maca']}." in inside(image, "cat /opt/maca/Version.txt")
        assert ("mxreport" in inside(image, "ls /opt/maca/lib")) == ("removed_rpms" not in recipe)

    assert manifest["packages"] == found
    assert set(manifest["commits"]) == set(SOURCES) & set(pins)
    assert inspect("builder", image)["Config"]["Labels"]["gpufleet.metax.pin.swift"] == pins["swift"]
    leftovers = "find /tmp /root/.cache /var/cache/dnf -mindepth 1; find /workspace -name .git -o -name build"
    assert inside(image, f"({leftovers}) 2>/dev/null; true") == ""


def files_in_any_layer(image):
    layers = "for blob in /var/tmp/saved/blobs/*/*; do tar -tf $blob 2>/dev/null; done"
    listed = sh(
        "builder", f"mkdir /var/tmp/saved; docker save {image} | tar -xC /var/tmp/saved; {layers}; rm -r /var/tmp/saved"
    )
    return {path.rpartition("/")[2].removeprefix(".wh.") for path in listed.splitlines()}


def test_no_layer_of_a_lean_image_has_the_dropped_files_and_the_compiler_stays(built, tmp_path):
    parts = ("mcflashattn_3.8.0", "mcflashinfer_3.8.0", "mxreport-3.8.0", "mccltests-3.8.0")
    dropped = {"libstatic.a", *(f"{name}.standin" for name in parts)}
    lean, whole = (image_of(host, tmp_path) for host in ("4.4-full-lean", "4.4-full"))
    assert (dropped - files_in_any_layer(whole), dropped & files_in_any_layer(lean)) == (set(), set())
    kept = "ls lib/maca_kernellib.bc mxgpu_llvm/{bin/mxcc,lib/libcompiler.a} tools/cu-bridge/tools /root/cu-bridge"
    inside(lean, f"cd /opt/maca && {kept} && rpm -q gcc g++ ninja-build && ! rpm -q cmake && uv --version && swift")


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
        ({"swift_image_packages": ["scipy==99"]}, "scipy.optimize cannot be imported (AttributeError"),
        ({"swift_image_steps": ["rm /usr/lib/libGL.so.1"]}, "cv2 cannot be imported (ImportError: libGL.so.1"),
        ({"swift_image_packages": [WRONG_TORCH]}, "built for another torch than 2.8.0+metax3.7.0.7: mamba-ssm"),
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


@pytest.mark.parametrize("mode", ["fast", "full"])
def test_a_users_pin_replaces_its_entry_and_a_later_swift_gets_what_it_needs(built, mode):
    own = (
        ONE | pinned(swift="v4.4.2") | {"swift_image_mode": mode, "swift_image_line": "4.1", "swift_image_profile": ""}
    )
    outcome = play("build", "--limit=builder", swift_image_packages=["transformers==4.57.6", "trl"], **own)
    image = re.search(r"swift:4.1-\w+-\w+", outcome.rows["builder"].text)[0]
    manifest = json.loads(inside(image, "cat /etc/swift-image/manifest.json"))
    assert (manifest["packages"]["transformers"], manifest["packages"]["peft"]) == ("4.57.6", "0.19.1")
    assert [re.split("[<=]", entry)[0] for entry in manifest["released"]] == ["peft"]
