"""The course and the verdicts of an acceptance, on nodes on paper."""

import json
import random

import pytest

from lab.standins import all_reduce_perf
from plugins.module_utils._base._errors import Refusal
from plugins.plugin_utils._accept import _baseline, _pacing, _visit
from plugins.plugin_utils._accept._pairs import ROUNDS
from plugins.plugin_utils._core._outcome import State
from plugins.plugin_utils._report._exports import as_html, as_json
from tests.support.paper_acceptance import NOMINAL, OF_A_GPU, Fleet, Node, health, rack, slow
from tests.support.reports import document_of

SLOW = [("accept_slow", None)]
PERF = {"-b": "1K", "-e": "1G", "-d": "bfloat16", "-f": "2"}


def spoilt(size, seed):
    """Up to a tenth are bad, and in a small fleet one: in one GPU, in one figure, or throughout."""
    fleet, dice = Fleet(size, seed), random.Random(-seed)
    bad = dice.sample(list(fleet.nodes), dice.randint(0, max(1, size // 10)))
    for host in bad:
        one_gpu = slow(0.85, dice.choice(list(OF_A_GPU)), gpu=dice.randrange(8))
        fleet.nodes[host] = dice.choice(
            [one_gpu, slow(0.85, dice.choice(list(NOMINAL))), slow(0.85, "network"), slow()]
        )
    return fleet.run(), set(bad)


@pytest.mark.parametrize(
    ("sizes", "runs"), [((4, 4), 600), ((5, 9), 400), ((10, 64), 80), ((65, 300), 15), ((1000, 1000), 3)]
)
def test_every_slow_node_is_found_and_under_one_sound_node_in_a_thousand_is_blamed(sizes, runs):
    sound = blamed = found = 0
    for seed in range(1, runs + 1):
        fleet, bad = spoilt(random.Random(seed).randint(*sizes), seed)
        failed = {host for host, verdict in fleet.verdicts.items() if verdict.row.state is State.FAILED}
        assert (bad - failed, fleet.rounds.count("load") <= 3, fleet.rounds.count("pair") <= ROUNDS) == (
            set(),
            True,
            True,
        ), seed
        # A warning counts as blame too.
        sound, blamed, found = (
            sound + len(fleet.nodes) - len(bad),
            blamed + len(fleet.named.keys() - bad),
            found + len(bad),
        )
    print(f"{found} found; {blamed} of {sound} blamed")
    assert (found > 50, blamed / sound < 0.001) == (True, True)


def test_a_slow_pair_that_is_lucky_is_not_cleared_by_a_sound_one_that_is_unlucky():
    fleet, bad = spoilt(5, 7333)
    assert (round(fleet.course.fabrics["gpu01"].meetings["gpu01"][0].figure), bad) == (36, {"gpu01"})
    assert fleet.named == {"gpu01": SLOW}


@pytest.mark.parametrize("size", [3, 4, 5, 8, 33, 200])
def test_nodes_that_drop_the_traffic_are_named_and_not_their_partners(size):
    for seed in range(600 // size):
        fleet = Fleet(size, seed, noise=0)
        bad = random.Random(seed).sample(list(fleet.nodes), max(1, size // 10))
        fleet.given(**{host: Node(calls="dropped") for host in bad}).run()
        assert fleet.named == {host: [("accept_network_failed", None)] for host in bad}, seed
        assert all(verdict.passes for host, verdict in fleet.verdicts.items() if host not in bad), seed


@pytest.mark.parametrize("size", [2, 6])
def test_where_no_pair_works_nobody_passes_and_nobody_is_convicted(size):
    fleet = Fleet(size, noise=0)
    fleet.given(**{host: Node(calls="refused") for host in list(fleet.nodes)[1:]}).run()
    assert fleet.named == {host: [("accept_network_unresolved", None)] for host in fleet.nodes}
    assert {verdict.tested["kind"] for verdict in fleet.verdicts.values()} == {"unproven"}


def test_a_suspect_is_tried_with_its_neighbours_and_not_across_the_fleet():
    fleet = Fleet(64, noise=0).given(gpu41=slow(0.5, "network")).run()
    partners = {item.partner for host in ("gpu41", "gpu42") for item in fleet.course.fabrics[host].meetings[host]}
    assert (min(partners) >= "gpu38", max(partners) <= "gpu45") == (True, True)


def test_a_partner_that_turns_busy_counts_against_nobody():
    fleet = Fleet(4, noise=0).given(gpu02=Node(busy_after=1)).run()
    assert (fleet.named, [row.state.value for row in fleet.rows.values()]) == ({}, ["ok", "deferred", "ok", "ok"])
    assert Fleet(2, noise=0).given(gpu02=Node(busy_after=1)).run().rows["gpu01"].state is State.UNVERIFIED


@pytest.mark.parametrize(
    ("node", "code", "cause"),
    [
        (Node(calls="refused"), "accept_network_failed", "its port 29500 is closed"),
        (Node(calls="stalled", link={"mtu": 1500}), "accept_network_failed", "MTU 1500, and its peers 9000"),
        (Node(calls="dropped", link={"interface": "eno1"}), "accept_network_failed", "may be the wrong interface"),
        (Node(link={"address": None}), "accept_network_failed", "eth0 is the wrong interface"),
        (Node(link={"mtu": 1500}), "accept_mtu_differs", "MTU 1500"),
        (slow(0.935, "network"), "accept_below_peers", "below the fleet's median"),
    ],
)
def test_the_networks_usual_causes_are_named(node, code, cause):
    fleet = Fleet(6, noise=0).given(gpu03=node).run()
    assert (fleet.named, cause in fleet.rows["gpu03"].details[0]) == ({"gpu03": [(code, None)]}, True)


def test_a_pair_that_fails_only_together_is_told_of(monkeypatch):
    fleet, usual = Fleet(4, noise=0), Fleet._pair
    both = {id(fleet.nodes["gpu01"]), id(fleet.nodes["gpu02"])}
    wrong = {"wrong": {"all_reduce": [0]}}
    monkeypatch.setattr(
        Fleet, "_pair", lambda *given: usual(*given) | (wrong if {*map(id, given[1:3])} == both else {})
    )
    assert fleet.run().named == {host: [("accept_network_unsteady", None)] for host in ("gpu01", "gpu02")}


def test_an_outlier_is_named_only_once_it_has_been_measured_again():
    class Once(dict):
        def get(self, key, default=None):
            return self.pop(key, default)

    fleet = Fleet(4, noise=0).given(gpu01=Node(Once({("product", 3): 0.5})), gpu02=slow(0.5))
    fleet.nodes["gpu02"].busy_after = 1
    assert (fleet.run().named, fleet.rows["gpu01"].state, fleet.rows["gpu02"].state) == ({}, State.OK, State.DEFERRED)


def test_with_too_few_peers_a_gpu_is_compared_only_with_its_own_node():
    fleet = Fleet(3, noise=0).given(gpu01=slow(0.5, *OF_A_GPU), gpu02=slow(0.8, "memory", gpu=1)).run()
    assert (fleet.named, "not compared" in fleet.rows["gpu01"].reason) == ({"gpu02": [("accept_slow", 1)]}, True)


def test_only_like_nodes_are_compared():
    fleet = Fleet(5, noise=0).given(gpu05=Node(slow(0.5).speeds, {"digests": ["other"] * 8}, image="swift:4.0")).run()
    assert (fleet.named, "not compared" in fleet.rows["gpu05"].reason) == ({}, True)


def trouble(kind, stage, *ranks):
    return {"trouble": {"kind": kind, "stage": stage, "ranks": list(ranks), "said": "so"}, "figures": {}}


def perf(code=0, output=None):
    return {"vendor": {"code": code, "output": all_reduce_perf.table(PERF) if output is None else output}}


@pytest.mark.parametrize(
    ("load", "code", "gpu", "kind"),
    [
        ({"digests": ["same"] * 7 + ["other"]}, "accept_wrong_result", 7, "faulty"),
        ({"digests": ["other"] * 8}, "accept_wrong_result", None, "faulty"),
        *(({"wrong": {check: [2]}}, "accept_wrong_result", 2, "faulty") for check in ("exact", "repeat", "memory")),
        ({"wrong": {"all_reduce": [1, 2]}}, "accept_wrong_result", None, "faulty"),
        ({"wrong": {"repeat": [*range(8)]}, "digests": [*"abcdefgh"]}, "accept_not_repeatable", None, "unproven"),
        (trouble("hang", "product", 6), "accept_hang", 6, "faulty"),
        (trouble("hang", "all_reduce", 0, 1), "accept_hang", None, "faulty"),
        (trouble("crash", "memory", 4), "accept_crash", 4, "faulty"),
        (trouble("crash", "start", *range(8)), "accept_not_run", None, "unproven"),
        (trouble("crash", "join", 0), "accept_not_run", None, "unproven"),
        (trouble("setup", "import"), "accept_not_run", None, "unproven"),
        ({"silence": "killed", "stuck": False}, "accept_not_run", None, "unproven"),
        ({"stuck": True}, "accept_hang", None, "faulty"),
        (perf(1, all_reduce_perf.table(PERF, wrong=3)), "accept_wrong_result", None, "faulty"),
        (perf(None, ""), "accept_hang", None, "faulty"),
        (perf(0, "usage"), "accept_perf_not_run", None, "unproven"),
    ],
)
def test_each_outcome_of_a_run_fails_its_node_alone(load, code, gpu, kind):
    fleet = Fleet(5, noise=0).given(gpu02=Node(load=load)).run()
    assert (fleet.named, fleet.rows["gpu02"].state) == ({"gpu02": [(code, gpu)]}, State.FAILED)
    assert (fleet.verdicts["gpu02"].tested["kind"], "gpu02" in as_html(document_of(fleet.rows))) == (kind, True)


def test_two_results_without_a_majority_pass_nobody():
    fleet = Fleet(2, noise=0).given(gpu02=Node(load={"digests": ["other"] * 8})).run()
    assert fleet.named == {host: [("accept_not_repeatable", None)] for host in fleet.nodes}


def test_ignoring_a_finding_makes_no_pass_of_a_test_that_did_not_run():
    fleet = Fleet(1).given(gpu01=Node(load=trouble("setup", "import"))).run()
    fleet.course.dossiers["gpu01"]["ignore"] = ["accept_not_run"]
    assert fleet.rows["gpu01"].state is State.UNVERIFIED


def test_a_node_that_reboots_under_load_has_crashed():
    fleet = Fleet(1)
    fleet._test = lambda *_given: {"outcome": "rebooting", "msg": ""}
    assert fleet.run().named == {"gpu01": [("accept_crash", None)]}


def test_the_vendors_figure_is_that_of_the_largest_size():
    done = {"outcome": "passed", "msg": "", "details": [json.dumps(perf() | {"figures": {}})]}
    assert _visit.filed({}, {"do": "load"}, done)["loads"][0]["figures"] == {"mccl": [62.96]}


def test_a_sick_node_is_not_loaded():
    fleet = Fleet(1).given(gpu01=Node(health=health("hot"))).run()
    assert (fleet.rounds, fleet.rows["gpu01"].reason) == (["look"], "was not tested, since health is unhealthy")


def with_ports(*states, rate=200, errors=0):
    port = {"port": "1", "rate_gbps": rate, "mtu": 4200, "counters": {"symbol_error": errors}, "firmware": "1"}
    ports = [port | {"adapter": f"mlx5_{number}", "state": state} for number, state in enumerate(states)]
    return Node(health=health() | {"rdma": ports})


@pytest.mark.parametrize(
    ("node", "code"),
    [
        (with_ports("ACTIVE", "DOWN"), "rdma_port_down"),
        (with_ports("ACTIVE"), "rdma_adapter_missing"),
        (with_ports("ACTIVE", "ACTIVE", rate=100), "rdma_rate_low"),
    ],
)
def test_rdma_ports_are_compared_with_those_of_like_nodes(node, code):
    fleet = Fleet(3, noise=0).given(
        gpu01=with_ports("ACTIVE", "ACTIVE"), gpu02=with_ports("ACTIVE", "ACTIVE"), gpu03=node
    )
    assert fleet.run().named == {"gpu03": [(code, None)]}


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        (Node(), Node(health=health("ecc-uncorrectable")), "ecc_uncorrectable"),
        (with_ports("ACTIVE", errors=4), with_ports("ACTIVE", errors=5), "rdma_errors"),
    ],
)
def test_what_the_load_has_provoked_counts(before, after, code):
    fleet = Fleet(1, noise=0).given(gpu01=before).run()
    fleet.course.dossiers["gpu01"]["after"] = after.health
    assert fleet.named == {"gpu01": [(code, None)]}


def passed(fleet):
    return {host for host, verdict in fleet.verdicts.items() if verdict.passes}


def test_a_baseline_judges_a_node_alone_and_a_fleet_that_has_become_slow(tmp_path):
    fleet, path = Fleet(8).given(gpu01=slow()).run(), str(tmp_path / "new" / "baseline.json")
    _baseline.extend(path, _baseline.additions(fleet.course, passed(fleet)))
    saved = _baseline.load(path, to_write=False)
    assert Fleet(1, baseline=saved).run().rows["gpu01"].reason.startswith("passed against the baseline")
    assert Fleet(1, baseline=saved).given(gpu01=slow()).run().named == {"gpu01": SLOW}
    later = Fleet(4, baseline=saved).given(**{f"gpu0{number}": slow() for number in range(1, 5)}).run()
    assert (passed(later), _baseline.additions(later.course, set(later.nodes))) == (set(), {})


def test_too_few_sound_nodes_make_no_baseline():
    fleet = Fleet(4).given(gpu01=slow()).run()
    assert _baseline.additions(fleet.course, passed(fleet)) == {}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_that_an_editor_has_saved_is_read(tmp_path, encoding):
    (tmp_path / "file").write_text('{"format": 1,\r\n"kinds": {"a": {"product": "200"}}}\r\n', encoding)
    assert _baseline.load(str(tmp_path / "file"), True) == {"a": {"product": 200}}


@pytest.mark.parametrize(
    "text",
    ["", "[]", '{"format": 1, "nodes": []}', '{"format": 2, "kinds": {}}', '{"format": 1, "kinds": {"a": {"b": NaN}}}'],
)
def test_another_file_is_refused_as_a_baseline_and_kept(tmp_path, text):
    (tmp_path / "file").write_text(text)
    with pytest.raises(Refusal, match="which is no baseline"):
        _baseline.extend(str(tmp_path / "file"), {"a": {"product": 1}})
    assert (tmp_path / "file").read_text() == text


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [(90, 90), ("90s", 90), (" 30 Min", 1800), ("1.5h", 5400), ("1h30m", 5400), ("2 days", 172800)],
)
def test_a_duration_as_people_type_it(typed, seconds):
    assert Fleet(1, duration=typed).terms.seconds == seconds


@pytest.mark.parametrize("typed", ["20%", {"Host_copy": 20}, "host_copy=20", '{"host_copy": "20 %"}'])
def test_a_threshold_for_all_figures_or_for_one(typed):
    assert (
        Fleet(4, noise=0, fault_percent=typed).given(gpu01=slow(0.85, "host_copy")).run().rows["gpu01"].state
        is State.DEGRADED
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("duration", value) for value in (0, "-5", "8d", "soon", "5ms", "1" * 60 + "x")),
        *(("fault_percent", value) for value in (0.08, 100, True, {"flops": 5}, [5])),
    ],
)
def test_bad_values_are_refused_by_name(name, value):
    with pytest.raises(Refusal, match=f"metax_accept_{name}"):
        Fleet(1, **{name: value})


def test_a_visit_stays_only_where_every_node_has_a_fork_of_its_own():
    paces = [_pacing.of([*"abc"], carriers, forks, 60) for carriers, forks in (("abcd", 3), ("abc", 2), ("ab", 5))]
    assert [pace.stays for pace in paces] == [True, False, False]
    assert (paces[2].visits, paces[1].patience > paces[1].wait > paces[0].wait) == ({"a": ["a", "c"], "b": ["b"]}, True)


def test_the_json_report_has_the_figures_the_outliers_the_serial_numbers_and_the_versions():
    node = json.loads(as_json(document_of(rack().run().rows)))["nodes"][6]
    result = node["acceptance"]
    assert result["figures"]["product"]["outliers"] == [None] * 6 + ["fault", None]
    assert (result["passed"], result["versions"]["driver"], result["bus_ids"][6]) == (False, "3.9.10", "0000:5b:00.0")
    assert node["health"]["gpus"][6]["serial"] == "LAB0000000006"
