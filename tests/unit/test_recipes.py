import json

import pytest

from plugins.module_utils._base._errors import Refusal
from plugins.plugin_utils._core._settings import ROOT, Variables
from plugins.plugin_utils._image import _build_context, _recipe

UPSTREAM = ROOT.parent / "shared" / "facts" / "pins.json"
every_recipe = pytest.mark.parametrize(
    ("line", "mode"), [(line, mode) for line in _recipe.DATA["lines"] for mode in _recipe.DATA["modes"]]
)


def wanted(**variables):
    return Variables.of({f"swift_image_{name}": value for name, value in variables.items()}).read(_recipe.WantedImage)


def resolve(**variables):
    return wanted(**variables).recipe


def dockerfile(**variables):
    given = Variables.of({f"swift_image_{name}": value for name, value in variables.items()})
    return _build_context.dockerfile(given.read(_build_context.Addresses), resolve(**variables))


@pytest.mark.skipif(not UPSTREAM.exists(), reason="upstream's pins are not part of the project; none are in ../shared")
@every_recipe
def test_the_recipe_has_upstreams_values(line, mode):
    theirs, ours = json.loads(UPSTREAM.read_text())[line][mode], resolve(line=line, mode=mode, revision=1)
    names = {"swift": "SWIFT", "megatron": "MEGATRON", "transformer_engine": "TE"}
    names |= {"vllm": "VLLM", "vllm_metax": "VLLM_METAX"} if theirs["builds_vllm"] else {}
    names |= {"maca": "MACA", "cu_bridge": "CU_BRIDGE", "python": "PYTHON"} if mode == "full" else {}
    assert {name: ours["pins"].get(name) for name in names} == {
        name: theirs[f"{names[name]}_VERSION"] for name in names
    }
    assert (ours["pins"]["base_image"], ours["pins"]["swift_commit"]) == (
        theirs["base_image"],
        theirs["commits"]["ms-swift"],
    )
    assert wanted(line=line, mode=mode).upstream == theirs["tag"]
    for key in ("extra_requirements", "removed", "removed_rpms", "vendor_rpms", "os_packages", "swift_extras"):
        assert set(ours.get(key, [])) == set(theirs[key]), key


@every_recipe
def test_another_swift_changes_nothing_before_its_step(line, mode):
    texts = [dockerfile(line=line, mode=mode, pins=pins) for pins in ({}, {"swift": "v9"})]
    heads = [text.partition("step 'Install ms-swift'")[0] for text in texts]
    assert texts[0] != texts[1]
    assert heads[0] == heads[1]
    assert "Install Megatron-LM" in heads[0]


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"mode": "full", "pins": {"cu_bridge": "3.7.0"}}, "cu-bridge 3.7.0 does not work with MACA 3.8.0"),
        ({"pins": {"maca": "3.7.0"}}, "a fast build keeps its base image's MACA 3.8.0"),
        ({"profile": "vllm", "pins": {"transformer_engine": "2.13.0"}}, "no Transformer Engine for torch 2.10"),
        ({"packages": ["torch==2.10.0+metax3.8.0.7"]}, "no Transformer Engine for torch 2.10"),
        ({"line": "4.2", "profile": "vllm"}, "has no profiles"),
        ({"packages": ["x @ https://me:secret@host/x.whl"]}, "swift_image_credentials"),
        ({"packages": ["--index-url=x"]}, "swift_image_packages"),
        ({"env": {"A": "1\nRUN reboot"}}, "line break"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(variables, cause):
    with pytest.raises(Refusal, match=cause):
        resolve(**variables)


def test_a_users_requirement_replaces_the_recipes():
    recipe = resolve(mode="full", packages="transformers==4.57.6,datasets>=3,<4,Diffusers")
    assert {"transformers==4.57.6", "datasets<4,>=3"} < set(recipe["overrides"])
    assert [text for text in recipe["extra_requirements"] if "iffusers" in text] == ["Diffusers"]


@pytest.mark.parametrize("mode", ["fast", "full"])
def test_users_text_stays_text_in_the_dockerfile(mode):
    sources = ["it's $(reboot)\nRUN reboot"]
    text = dockerfile(mode=mode, apt_sources=sources, yum_sources=sources)
    assert """'it'"'"'s $(reboot)' 'RUN reboot' >""" in text
    assert "\nRUN reboot" not in text


def test_a_new_version_drops_the_old_commit_and_cu_bridge_follows_maca():
    pins = resolve(mode="full", pins={"swift": "v4.4.2", "maca": "3.8.1"})["pins"]
    assert ("swift_commit" in pins, "megatron_commit" in pins, pins["cu_bridge"]) == (False, True, "3.8.1")
