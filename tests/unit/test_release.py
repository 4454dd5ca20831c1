import pytest

from plugins.module_utils._base._errors import Refusal
from plugins.plugin_utils._container import _plan_container
from plugins.plugin_utils._core._plan import Run
from plugins.plugin_utils._core._settings import settings_from
from plugins.plugin_utils._image import _build_context, _plan_image, _recipe
from tests.support.reports import NO_RECORD


def recipe(**variables):
    return _recipe.resolve(settings_from(variables))


def container_plan(container=None, image=True, run=None, driver="3.8.0.10-1", record=None, **variables):
    settings = settings_from(variables)
    references = _plan_container.probes(settings, Run())["images"]["references"]
    node = {
        "gpus": {
            "pci": [{"bus_id": str(number), "nodes": [f"/dev/dri/card{number}"]} for number in range(8)],
            "groups": [44],
            "devices": ["/dev/dri", "/dev/mxcd"],
        },
        "images": dict.fromkeys(references, {"id": "sha256:1", "maca": "3.8.0", "fingerprint": "f"} if image else None),
        "driver_release": driver,
        "container": container,
        "neighbours": {},
        "releases": NO_RECORD | (record or {}),
    }
    return _plan_container.plan(settings, node, run or Run())


def release(**variables):
    return container_plan(**variables).arguments["create"]["labels"]["gpufleet.metax.release"]


def test_the_default_hashes_do_not_move_by_accident():
    """A change here marks every node of every fleet as out of date."""
    assert (_recipe.tag(recipe()), release()) == ("4.4-fast-6e0f44677a59", "bb1d72e7ebcd")


@pytest.mark.parametrize(
    "variables",
    [
        {"swift_image_line": 4.4},
        {"swift_image_line": "v4.4", "swift_image_mode": "Fast"},
        {"swift_container_shm_size": "100gb"},
        {"swift_container_shm_size": "100 GiB", "swift_container_privileged": "yes", "swift_container_memlock": -1},
        {"swift_image_pypi_url": "https://mirror.example/simple", "swift_image_base_registry": "mirror.example"},
    ],
)
def test_spellings_and_addresses_do_not_change_the_release(variables):
    assert release(**variables) == release()


@pytest.mark.parametrize(
    "variables",
    [
        {"swift_image_mode": "full"},
        {"swift_image_pins": {"swift": "v4.4.2"}},
        {"swift_container_env": {"A": 1}},
        {"swift_container_volumes": ["/srv/swift/output:/workspace/ms-swift/output"]},
        {"swift_container_privileged": "false"},
        {"swift_container_gpus": "0-3"},
        {"swift_container_devices": ["/dev/fuse"]},
    ],
)
def test_real_changes_do(variables):
    assert release(**variables) != release()


OTHER = {"ours": True, "release": "other", "image": "swift:old", "running": True, "verified": True, "has_compose": True}


@pytest.mark.parametrize(
    ("record", "steps"),
    [
        ({}, {"create", "turn"}),
        ({"cut_off": True}, {"recover"}),
        ({"cut_off": True, "lock": "locked by ops"}, set()),
        ({"rejected": [release()]}, set()),
    ],
)
def test_a_differing_container_is_replaced_only_in_its_turn(record, steps):
    assert set(container_plan(OTHER, record=record).arguments) - {"switch"} == steps


def test_a_missing_image_is_an_error_unless_its_build_was_deferred():
    assert container_plan(image=False, run=Run(deferred=True)).work == []
    with pytest.raises(Refusal, match="is not on this node"):
        container_plan(image=False)


def test_a_driver_of_another_release_is_a_warning_or_on_request_a_refusal():
    assert container_plan(swift_container_strict_driver=True).notices == []
    assert "MACA 3.8.0 and the driver is 3.7.0.23" in container_plan(driver="3.7.0.23").notices[0]["reason"]
    for driver in ("3.7.0.23", None):
        with pytest.raises(Refusal, match="swift_container_strict_driver"):
            container_plan(driver=driver, swift_container_strict_driver=True)


def test_the_gpu_test_expects_only_the_visible_gpus():
    verify = container_plan(swift_container_env={"CUDA_VISIBLE_DEVICES": "0,1"}).arguments["switch"]["verify"]
    assert (verify["gpus"], verify["visible_gpus"]) == (8, 2)


def test_a_new_version_drops_the_old_commit_and_cu_bridge_follows_maca():
    pins = recipe(swift_image_mode="full", swift_image_pins={"swift": "v4.4.2", "maca": "3.8.1"})["pins"]
    assert ("swift_commit" in pins, "megatron_commit" in pins, pins["cu_bridge"]) == (False, True, "3.8.1")


def test_upstreams_tag_is_not_taken_from_a_stranger():
    settings = settings_from({})
    ours, alias = _plan_image.probes(settings, Run())["images"]["references"]
    images = {ours: {"id": "1", "recipe": ours[-12:], "fingerprint": "f"}, alias: {"id": "2", "ours": False}}
    assert _plan_image.plan(settings, {"images": images}, Run()).work == []
    images[alias]["ours"] = True
    assert _plan_image.plan(settings, {"images": images}, Run()).arguments["alias"] == alias


@pytest.mark.parametrize("mode", ["fast", "full"])
def test_users_text_stays_text_in_the_dockerfile(mode):
    sources = ["it's $(reboot)\nRUN reboot"]
    settings = settings_from(
        {"swift_image_mode": mode, "swift_image_apt_sources": sources, "swift_image_yum_sources": sources}
    )
    text = _build_context.dockerfile(settings, _recipe.resolve(settings))
    assert """'it'"'"'s $(reboot)' 'RUN reboot' >""" in text
    assert "\nRUN reboot" not in text
