"""swift_containers: its keys, the order of its containers, and their part in rollouts, rollbacks and jobs."""

import pytest

from plugins.module_utils._base._errors import Refusal
from plugins.plugin_utils._core._run import Run
from plugins.plugin_utils._image import _delivery
from plugins.plugin_utils._rollout import _rollout
from plugins.plugin_utils._rollout._turn import Pace
from tests.support import plans
from tests.support.containers import RELEASED, created, node_with, running
from tests.support.reports import NO_RECORD, SOUND_MOUNTS, converged

ADDRESSES = [gpu["bus_id"] for gpu in RELEASED["node"]["gpus"]["pci"]]
SERVER = {"gpus": "6,7", "command": "swift deploy", "ready_url": "http://127.0.0.1:8100"}
BOTH = {"serve": SERVER, "swift": {"gpus": "0-5"}}


def one(name):
    return Run(order={"swift_container_name": name})


def flat(name, entry):
    variables = {f"swift_{key}" if key[:6] == "image_" else f"swift_container_{key}": entry[key] for key in entry}
    return variables | {"swift_container_name": name}


def node(containers, held, records=None):
    """`held` are the GPUs of the containers that run, by number. They are out of date."""
    answers = node_with() | {"neighbours": {name: [ADDRESSES[n] for n in gpus] for name, gpus in held.items()}}
    for name in containers:
        present = running() | {"release": f"{name}1", "gpus": answers["neighbours"][name]} if name in held else None
        answers |= {f"container:{name}": present, f"mounts:{name}": SOUND_MOUNTS}
        answers |= {f"releases:{name}": NO_RECORD | (records or {}).get(name, {})}
    return answers


def stages(plan):
    return list(filter(None, ([item["name"] for item in stage] for stage in plan.arguments.get("stages", []))))


def converge(containers, held):
    return plans.plan("swift_container", node(containers, held), swift_containers=containers)


@pytest.mark.parametrize(
    ("name", "entry"), [("swift", {}), ("serve", SERVER), ("old", {"image_line": 4.2, "env": {"A": "b"}, "gpus": [1]})]
)
def test_an_entry_makes_the_container_that_its_flat_variables_make(name, entry):
    shared = {"swift_container_shm_size": "64G"}
    assert created(run=one(name), swift_containers={name: entry or None}, **shared) == created(
        **flat(name, entry), **shared
    )


@pytest.mark.parametrize(
    ("containers", "cause"),
    [
        ({"swift": {"gpu": "0"}}, "swift_containers.swift has the unknown key gpu. Did you mean gpus?"),
        ({"swift": {"swift_container_env": {}}}, "Did you mean env?"),
        ({"swift": {"image": "x"}}, "Did you mean image_ref?"),
        ({"swift": {"capabilities": []}}, "options go under options"),
        ({"swift": {"image_builder": "b"}}, "Set swift_image_builder outside it"),
        ({"swift": {"state": "stopped"}}, "present, absent"),
        ({"swift": "0-3"}, "is not a mapping"),
        ({"my box": {}}, "A name in swift_containers"),
        ([{"name": "swift"}], "swift_containers"),
        (BOTH | {"swift": {"gpus": "0-6"}}, "GPU 6 would belong both to serve and to swift"),
        (BOTH | {"swift": {}}, "As it is, swift has them all"),
        (BOTH | {"swift": {"gpus": "0", "shm_size": "big"}}, "For the container swift: swift_container_shm_size"),
        (BOTH | {"swift": SERVER | {"gpus": "0"}}, "Port 8100 would be taken both by the server serve and by"),
        (BOTH | {"swift": {"gpus": "0", "services": {"tb": {"command": "tb --port 8100"}}}}, "the helper tb of swift"),
    ],
)
def test_bad_settings_are_refused_before_a_node_is_asked(containers, cause):
    with pytest.raises(Refusal) as refusal:
        plans.settings("settings", swift_containers=containers)
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("containers", "held", "order"),
    [
        (BOTH, {}, [["serve", "swift"]]),
        (BOTH, {"swift": []}, [["swift"], ["serve"]]),
        (BOTH, {"swift": [0], "serve": [5, 6, 7]}, [["serve"], ["swift"]]),
        ({"swift": {}, "serve": {"state": "Absent"}}, {"swift": [0], "serve": [7]}, [["serve"], ["swift"]]),
    ],
)
def test_a_container_gives_up_its_gpus_before_another_takes_them(containers, held, order):
    assert stages(converge(containers, held)) == order


@pytest.mark.parametrize(
    ("containers", "held", "cause"),
    [
        (BOTH, {"swift": [6, 7], "serve": [0]}, "Take two runs"),
        (BOTH, {"other": [7]}, "List other there"),
        (BOTH | {"swift": {"gpus": [ADDRESSES[7]]}}, {}, "would belong both to serve and to swift"),
    ],
)
def test_gpus_that_cannot_be_had_are_refused(containers, held, cause):
    with pytest.raises(Refusal, match=cause):
        converge(containers, held)


def test_a_container_waits_for_gpus_that_have_not_been_given_up():
    answers = node_with() | {"neighbours": {"swift": []}}
    plan = plans.plan("swift_container", answers, one("serve"), swift_containers=BOTH)
    assert (plan.work, plans.states(plan)) == ([], ["deferred"])


def test_a_container_that_has_left_the_mapping_is_named_and_not_planned():
    plan = converge({"swift": BOTH["swift"]}, {"serve": [6, 7]})
    assert (stages(plan), plans.notes(plan)[0].split(",")[0]) == ([["swift"]], "serve is not in swift_containers")


def test_no_plan_carries_a_helpers_command():
    services = {"lab": {"command": "jupyter lab --IdentityProvider.token=s3cret"}}
    plan = converge({"swift": {"services": services}}, {})
    assert ("s3cret" in repr(plan), plan.parts[0].arguments["create"].secrets) == (
        False,
        {"entrypoint": "swift_container_services"},
    )


def test_a_rollback_touches_only_the_containers_of_the_newest_rollout():
    records = {
        name: {"last": {"when": when, "releases": [release]}, "previous": "0" * 12, "previous_gpus": ADDRESSES[gpus]}
        for name, when, release, gpus in [("swift", "1", "a" * 12, slice(6)), ("serve", "2", "b" * 12, slice(6, 8))]
    }
    answers = node(BOTH, {"swift": range(6), "serve": [6, 7]}, records)
    for name, record in records.items():
        answers[f"container:{name}"]["release"] = record["last"]["releases"][0]
    order = _rollout.rollback_order(plans.plan("rollback", answers, swift_containers=BOTH).arguments["last"])
    assert stages(plans.plan("rollback", answers, Run(order=order), swift_containers=BOTH)) == [["serve"]]


def test_a_rollback_waits_for_gpus_that_another_container_has_now():
    record = {"rejected": ["a" * 12], "previous": "0" * 12}
    answers = node_with(running() | {"release": "a" * 12}, record=record) | {"neighbours": {"serve": ADDRESSES[6:]}}
    plan = plans.plan("rollback", answers, one("swift"), swift_containers=BOTH)
    assert (plan.work, plans.states(plan)) == ([], ["deferred"])


@pytest.mark.parametrize(("earlier", "batch"), [({}, ["n1"]), ({"n2": True}, []), ({"n2": False, "n3": False}, [])])
def test_another_containers_failures_count_for_the_whole_run(earlier, batch):
    policy = _rollout.policy_of([Pace(["2"], "1")])
    assert _rollout.next_batch([_rollout.Member("n1", kind="a")], policy, [], {}, {}, earlier)[0]["hosts"] == batch


@pytest.mark.parametrize(
    ("containers", "named", "chosen"),
    [(BOTH, None, "swift"), (BOTH, "serve", "serve"), ({"serve": SERVER, "mine": {"gpus": "0"}}, None, "mine")],
)
def test_the_container_of_a_job(containers, named, chosen):
    job = {"swift_train_name": "a", "swift_train_kind": "smoke", "swift_container_name": named}
    assert plans.probes("train", swift_containers=containers, **job)["gate"]["container"] == chosen


@pytest.mark.parametrize(("named", "cause"), [(None, "Choose one with -e"), ("lift", "Choose one of left, right")])
def test_a_job_does_not_guess_its_container(named, cause):
    job = {"swift_train_name": "a", "swift_train_kind": "smoke", "swift_container_name": named}
    with pytest.raises(Refusal, match=cause):
        plans.probes("train", swift_containers={"left": {"gpus": "0"}, "right": {"gpus": "1"}}, **job)


def test_a_builder_gets_an_order_for_each_containers_image():
    host = {"swift_containers": {"old": {"image_line": "4.2"}, "one": {}, "two": {}}}
    host["swift_containers"]["gone"] = {"state": "absent", "image_line": "4.0"}
    assert [order["swift_image_line"] for order in _delivery.orders([host])] == ["4.2", None]


@pytest.mark.parametrize(("consent", "turn"), [([], False), (["other"], False), (["serve"], True)])
def test_a_driver_upgrade_asks_for_the_servers_name(consent, turn):
    answers = converged(driver={"unfinished": False})
    answers["containers"]["ours"].append({"name": "serve", "serves": True, "running": True})
    given = {"swift_containers": BOTH, "metax_driver_version": "3.9.0", "metax_driver_stop_servers": consent}
    plan = plans.plan("upgrade", answers, **given)
    assert ("turn" in plan.arguments, plans.states(plan)) == (turn, [] if turn else ["deferred"])


def unanswered(probe):
    answers = converged(driver={"unfinished": False}) | {"refusals": {probe: "It does not answer."}}
    del answers[probe]
    return answers


@pytest.mark.parametrize(("version", "turn"), [("3.9.0", True), (None, False)])
def test_a_driver_upgrade_leaves_a_silent_docker_to_the_nodes_gate(version, turn):
    plan = plans.plan("upgrade", unanswered("containers"), metax_driver_version=version)
    assert ("turn" in plan.arguments, plans.states(plan)) == (turn, [])


def test_a_driver_upgrade_needs_the_other_answers():
    with pytest.raises(Refusal, match="It does not answer"):
        plans.plan("upgrade", unanswered("packages"), metax_driver_version="3.9.0")
