"""A site's own rules, preflight, and what a support bundle leaves out."""

import pytest

from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._base._redact import redact
from plugins.module_utils._survey._readiness import kills_processes_of, removes_ipc
from plugins.plugin_utils._core import _asking
from plugins.plugin_utils._core._run import Run
from plugins.plugin_utils._host._node_python import python_obstacle
from tests.support import plans
from tests.support.host_answers import GIB
from tests.support.reports import converged, status_of

SITE = ["metax_driver", "docker_host", "swift_image", "swift_container", "metax_health"]


def health(*rules, **variables):
    return plans.plan("metax_health", converged("link-correctable"), **{"metax_health_rules": list(rules)} | variables)


def test_a_rule_fires_on_the_gpus_that_it_matches_and_can_be_ignored():
    rule = {"code": "noisy", "when": "links[?correctable > `4`]", "severity": "fault"}
    plan = health(rule)
    assert (plan.arguments["status"], plan.arguments["failure"].count("0000:5b:00.0: links[?")) == ("unhealthy", 1)
    assert health(rule, metax_health_ignore=["noisy", "link_correctable"]).arguments["status"] == "healthy"


@pytest.mark.parametrize("when", ["power_watts > `1`", "length(power_w)"])
def test_a_rule_that_cannot_work_is_no_pass(when):
    plan = health({"code": "mine", "when": when})
    assert (plan.arguments["status"], plan.arguments["findings"][0]["code"]) == ("unknown", "rule_failed")


@pytest.mark.parametrize(
    "variables",
    [
        {"metax_health_rules": [{"code": "mine", "when": "power_w > > 1"}]},
        {"metax_health_rules": [{"code": "mine"}]},
        {"metax_health_rules": [{"code": "link_down", "when": "name"}]},
        {"metax_health_ignore": ["link_dwon"]},
        {"metax_health_thresholds": {"temperature": 1}},
        {"metax_health_thresholds": {"link_width": "wide"}},
    ],
)
def test_bad_health_settings_are_refused_by_name(variables):
    with pytest.raises(Refusal, match=next(iter(variables))):
        health(**variables)


def test_status_tells_that_the_driver_role_would_refuse():
    rows = status_of(
        {"a": converged(), "b": converged("smi-empty", driver={"smi_answers": False, "smi_problems": ["it hung"]})}
    )
    assert [row.state.value for row in rows.values()] == ["ok", "failed"]
    assert any("module is loaded, but it hung" in line for line in rows["b"].details)


def calls_after_the_survey(roles, age=0, **variables):
    survey = _asking.survey_of(plans.probes("survey", Run(order={"roles": SITE}), **variables), converged())
    survey["taken"] -= age
    asked = []
    for role in roles:
        _asking.answers(plans.probes(role, **variables), survey, asked.append)
    return len(asked)


@pytest.mark.parametrize("variables", [{}, {"swift_image_registry": "r:1", "swift_container_smoke_test": True}])
def test_the_survey_answers_every_role_of_site(variables):
    assert calls_after_the_survey(SITE, **variables) == 0


def test_the_node_is_asked_again_after_a_long_wait_for_the_gate_and_for_the_active_test():
    assert calls_after_the_survey(SITE, age=_asking.FRESH_SECONDS) == len(SITE)
    assert calls_after_the_survey(["turn"]) == 1
    assert calls_after_the_survey(["metax_health"], metax_health_level="active") == 1


def test_a_role_gets_only_the_refusals_of_its_own_probes():
    node = converged() | {"refusals": {"docker": "daemon.json is broken"}}
    survey = _asking.survey_of(plans.probes("survey", Run(order={"roles": SITE})), node)
    refusals = [_asking.answers(plans.probes(role), survey, None)["refusals"] for role in SITE[:2]]
    assert refusals == [{}, node["refusals"]]


def obstacles(node):
    return list(status_of({"a": node}, "preflight")["a"].facts["obstacles"])


def test_preflight_lists_every_obstacle_in_one_pass():
    assert obstacles(converged()) == []
    ready = {
        "secure_boot": True,
        "unprivileged_container": True,
        "headers_on_offer": False,
        "free_bytes": {"/data": GIB},
    }
    engine = {"engine": converged()["docker"]["engine"] | {"rootless": True}, "version": "18.09.0"}
    node = converged(readiness=ready, docker=engine, driver={"loaded": False}, gpus={"pci": []})
    found = obstacles(node | {"refusals": {"container": "state is damaged"}})
    causes = ["no MetaX PCI", "18.09.0", "damaged", "unprivileged", "No headers", "Secure Boot", "rootless", "/data"]
    assert [cause for cause, text in zip(causes, found, strict=True) if cause not in text] == []


@pytest.mark.parametrize(
    ("answer", "core", "fits"),
    [
        ("Python 3.7.9\r\n", "2.17.1", True),
        ("Python 3.7.9", "2.19.15", False),
        ("Python 3.8.10", "2.19.15", True),
        ("Python 3.8.10", "2.21.0", False),
        ("Python 3.6.8\nsh: python3.12: not found\nPython 3.11.2", "2.21.0", True),
        ("sh: python3: not found", "2.19.15", False),
    ],
)
def test_python_against_ansible_core(answer, core, fits):
    assert (python_obstacle(answer, core) == "") is fits


@pytest.mark.parametrize(
    ("texts", "removes"),
    [([], True), (["#RemoveIPC=no"], False), (["RemoveIPC=yes", "RemoveIPC = no", "#RemoveIPC=yes"], False)],
)
def test_remove_ipc(texts, removes):
    assert removes_ipc(texts) is removes


@pytest.mark.parametrize(
    ("user", "texts", "kills"),
    [
        ("ops", [], True),
        ("root", [], False),
        ("ops", ["#KillUserProcesses=no"], False),
        ("ops", ["#KillUserProcesses=no", "KillUserProcesses = yes"], True),
        ("ops", ["KillUserProcesses=yes\nKillExcludeUsers=ops\nKillExcludeUsers=lab"], False),
        ("root", ["KillUserProcesses=yes\nKillExcludeUsers=ops"], True),
        ("ops", ["KillUserProcesses=no\nKillOnlyUsers=ops"], True),
        ("ops", ["KillUserProcesses=yes\nKillOnlyUsers=guest"], False),
    ],
)
def test_kill_user_processes(user, texts, kills):
    assert kills_processes_of(user, texts) is kills


@pytest.mark.parametrize("user", ["ops", None])
def test_preflight_remarks_on_a_logout_that_ends_a_build(user):
    notes = plans.notes(plans.plan("preflight", converged(readiness={"killed_user": user})))
    assert any("processes of ops at logout" in note for note in notes) is bool(user)


@pytest.mark.parametrize(
    "line",
    ["https://me:s3cret@host/x", "iscsi.password=s3cret ro", "HF_TOKEN=s3cret", "Bearer s3cret-s3cret", "known s3cret"],
)
def test_secrets_are_taken_out_of_logs(line):
    assert "s3cret" not in redact(line, ["s3cret"] if "known" in line else [])
