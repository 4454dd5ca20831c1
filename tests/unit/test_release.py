import pytest

from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._container import _compose, _options
from plugins.plugin_utils._core._outcome import summary
from plugins.plugin_utils._core._run import Run
from plugins.plugin_utils._core._settings import OPTIONS
from tests.support import plans
from tests.support.containers import RDMA, RELEASED, container_plan, created, node_with, release, running


@pytest.mark.parametrize("case", RELEASED["cases"], ids=lambda case: f"{case['variables']} {case['infiniband']}")
def test_images_hashes_and_containers_are_those_of_0_1_0(case):
    """A change here marks every node of every fleet as out of date."""
    arguments = created(run=Run(revision=lambda _container: 1), rdma=case["infiniband"], **case["variables"])
    own = ("name", "state", "pull", "comparisons", "command_handling")
    assert {key: value for key, value in arguments.items() if key not in own} == case["create"]
    assert (arguments["image"], arguments["comparisons"]) == (case["image"], {"*": "ignore"})


def test_no_plan_carries_the_environment():
    plan = container_plan(running(), swift_container_env={"TOKEN": "s3cret"})
    assert "s3cret" not in repr(plan)
    assert plan.arguments["create"].secrets == {"env": "swift_container_env"}


def test_a_new_option_needs_a_row_and_a_variable_and_enters_the_hash_only_when_it_is_set(monkeypatch):
    before = release()
    row = _options.Option("capabilities", "capabilities", lambda _, words: words, "cap_add", "HostConfig.CapAdd")
    monkeypatch.setattr(_options, "OPTIONS", [*_options.OPTIONS, row])
    monkeypatch.setitem(OPTIONS, "swift_container_capabilities", {"type": "list", "default": []})
    assert (release(), "capabilities" in created()) == (before, False)
    assert release(swift_container_capabilities="IPC_LOCK") != before
    assert created(swift_container_capabilities="IPC_LOCK")["capabilities"] == ["IPC_LOCK"]
    inspected = {"Config": {"Image": "swift"}, "HostConfig": {"CapAdd": ["IPC_LOCK"]}}
    assert _compose.service_of(inspected, []) == {"image": "swift", "cap_add": ["IPC_LOCK"]}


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


OTHER = running(swift_container_shm_size="1G")


@pytest.mark.parametrize(
    ("record", "steps"),
    [
        ({}, {"create", "turn"}),
        ({"cut_off": True}, {"recover"}),
        ({"cut_off": True, "lock": "locked by ops"}, set()),
        ({"rejected": [release()]}, set()),
        ({"unproven": "it failed its checks"}, {"create", "turn"}),
    ],
)
def test_a_differing_container_is_replaced_only_in_its_turn(record, steps):
    assert set(container_plan(OTHER, record=record).arguments) == steps


def test_the_packages_are_compared_only_where_the_image_changes():
    assert set(container_plan(OTHER | {"image_id": "sha256:0"}).arguments) == {"create", "turn", "other_image"}


def test_a_missing_image_is_an_error_unless_its_build_was_deferred():
    waiting = container_plan(image=False, run=Run(deferred=True))
    assert (waiting.work, plans.states(waiting)) == ([], ["deferred"])
    with pytest.raises(Refusal, match="is not on this node"):
        container_plan(image=False)


def test_a_driver_of_another_release_is_a_warning_or_on_request_a_refusal():
    assert plans.notes(container_plan(swift_container_strict_driver=True)) == []
    assert "MACA 3.8.0 and the driver is 3.7.0.23" in plans.notes(container_plan(driver="3.7.0.23"))[0]
    for driver in ("3.7.0.23", None):
        with pytest.raises(Refusal, match="swift_container_strict_driver"):
            container_plan(driver=driver, swift_container_strict_driver=True)


def test_the_gpu_test_expects_only_the_visible_gpus():
    launch = container_plan(swift_container_env={"CUDA_VISIBLE_DEVICES": "0,1"}).arguments["launch"]
    verify = launch.arguments["arguments"]["verify"]
    assert (verify["gpus"], verify["visible_gpus"]) == (8, 2)


def test_upstreams_tag_is_not_taken_from_a_stranger():
    ours, alias = plans.probes("swift_image")["images"]["references"]
    images = {ours: {"id": "1", "recipe": ours[-12:], "fingerprint": "f"}, alias: {"id": "2", "ours": False}}
    assert plans.plan("swift_image", {"images": images}).work == []
    images[alias]["ours"] = True
    assert plans.plan("swift_image", {"images": images}).arguments["alias"] == alias


def test_lost_infiniband_is_reported_and_switches_nothing():
    plan = container_plan(running(rdma=True), rdma=False)
    assert (plan.work, plans.states(plan)) == ([], ["degraded"])
    assert f"{RDMA} has gone" in summary(plan.entries).reason


def test_new_infiniband_switches_nothing_until_it_is_asked_for():
    plan = container_plan(running(rdma=False), rdma=True)
    assert (plan.work, "swift_container_devices" in plans.notes(plan)[0]) == ([], True)
    assert "turn" in container_plan(running(rdma=False), rdma=True, swift_container_devices=[RDMA]).arguments


def test_a_chosen_gpu_that_has_lost_its_nodes_is_no_reason_for_a_switch():
    chosen = {"swift_container_gpus": "0"}
    node = node_with(running(**chosen) | {"gpus": ["0000:05:00.0"]}, **chosen)
    node["gpus"] |= {"pci": [gpu | {"nodes": []} for gpu in node["gpus"]["pci"]]}
    with pytest.raises(Refusal, match="has lost its device nodes"):
        plans.plan("swift_container", node, **chosen)


@pytest.mark.parametrize("rdma", [False, True])
def test_rejecting_and_accepting_cover_the_release_with_and_without_infiniband(rdma):
    record = {"rejected": [release(rdma=not rdma)]}
    kept_off = container_plan(OTHER, record=record, rdma=rdma)
    assert (kept_off.work, plans.states(kept_off)) == ([], ["rejected"])
    consent = dict(summary(kept_off.entries).next.variables)
    accepted = container_plan(OTHER, record=record, rdma=rdma, **consent).arguments
    assert (accepted["mark"].arguments["arguments"]["accept"], "turn" in accepted) == (record["rejected"], True)


@pytest.mark.parametrize("planner", ["swift_container", "rollback"])
def test_a_node_that_was_left_unproven_is_not_passed_over(planner):
    node = node_with(running(), record={"unproven": "it failed its checks"})
    assert plans.plan(planner, node).arguments["launch"].arguments["operation"] == "recover"


def test_a_limit_on_open_files_joins_memlock_and_a_low_one_is_noted():
    assert created(swift_container_nofile="65536")["ulimits"] == ["memlock:-1:-1", "nofile:65536:65536"]
    low = container_plan(running() | {"open_files": 1024})
    assert (low.work, "swift_container_nofile" in plans.notes(low)[0]) == ([], True)


def test_a_container_that_runs_beside_the_current_one_is_named():
    plan = container_plan(running(), record={"running_aside": ["swift-1-2"]})
    assert plans.notes(plan)[0].startswith("swift-1-2 runs beside swift")
