from plugins.plugin_utils import _report
from plugins.plugin_utils._plan import notice

PENDING = {"_docker_host_plan": {"notices": [notice("pending", "restart", "site.yml"), notice("ok", "fine")]}}


def test_the_worst_state_leads_and_the_command_names_the_node():
    assert _report.row("a", PENDING) == _report.Row("a", "pending", "restart", "site.yml --limit a")
    assert (
        _report.row("a", PENDING | {"_metax_failure": {"msg": "Cause. Remedy.\nlog"}}).reason == "Cause. Remedy."
    )


def test_a_node_that_nothing_reported_on_is_not_ok():
    assert _report.row("a", {}).state == "skipped"


def test_text_from_a_node_cannot_steer_the_terminal():
    assert "\x1b" not in _report.render([_report.Row("a", "failed", "x\x1b[2Jy", "", ("\x1b",))])
