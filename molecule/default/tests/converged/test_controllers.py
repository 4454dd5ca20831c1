"""The collection under other controllers than the checkout's: the oldest and newest ansible-core, and AWX's runner."""

import json
import shutil

import pytest

from tests.support import installed
from tests.support.fleet import PROGRAMS, ROOT, faults, paste, play, run
from tests.support.releases import new_release

pytestmark = pytest.mark.usefixtures("converged")


@pytest.mark.skipif(not shutil.which("micromamba"), reason="their Python comes from conda-forge, by micromamba")
@pytest.mark.parametrize("name", installed.CONTROLLERS)
def test_each_end_of_the_supported_ansible_cores_converges_and_rolls_out(name):
    programs = installed.controller(name)
    converged = run("--limit=gpu1", programs=programs)
    rolled = play("rollout", "--limit=gpu1", programs=programs, **new_release())
    assert (converged.code, converged.changes, converged.states) == (0, 0, {"gpu1": "ok"})
    assert (rolled.code, "switched and verified" in rolled.rows["gpu1"].text) == (0, True)
    assert [word for word in ("WARNING", "DEPRECATION", "TASK") if word in converged.output + rolled.output] == []


def test_ansible_runner_gets_the_table_as_an_artifact_although_a_node_is_sick(tmp_path):
    home = installed.install(installed.tarball, tmp_path)
    (tmp_path / "project").mkdir()
    (tmp_path / "project/site.yml").write_text("- import_playbook: gpufleet.metax.site\n")
    (tmp_path / "env").mkdir()
    (tmp_path / "env/envvars").write_text(json.dumps({"ANSIBLE_COLLECTIONS_PATH": str(home)}))
    with faults("gpu2", "link-down"):
        runner = f"PATH={PROGRAMS}:$PATH ansible-runner run {tmp_path} -p site.yml --inventory {ROOT}/inventories/lab"
        outcome = paste(f"{runner} --limit gpu1,gpu2 --ident one")
    events = [json.loads(path.read_text()) for path in (tmp_path / "artifacts/one/job_events").glob("*.json")]
    (last,) = [event["event_data"] for event in events if event["event"] == "playbook_on_stats"]
    report = last["artifact_data"]["gpufleet_report"]
    assert (outcome.code, {row["node"]: row["state"] for row in report["rows"]}) == (
        2,
        {"gpu1": "ok", "gpu2": "failed"},
    )
    assert (report["table"].startswith("NODE"), "[link_down]" in report["table"]) == (True, True)
