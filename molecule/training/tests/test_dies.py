"""Eight simulated boards of two dies each."""

import pytest

from tests.support.fleet import ROOT, faults, play, run, sh
from tests.support.jobs import train

pytestmark = [pytest.mark.usefixtures("converged"), pytest.mark.full]
# The stand-in torch, as the mirror's wheel has it.
TORCH = """
mkdir -p /srv/shared/site/torch-0.dist-info && cd /srv/shared/site
printf 'Name: torch\\nVersion: 0+metax\\n' >torch-0.dist-info/METADATA
cat >torch.py <<'END'
{}
END
""".format((ROOT / "lab/standins/torch_module.py").read_text())
WITH_TORCH = {"swift_container_env": {"PYTHONPATH": "/shared/site"}, "swift_container_verify_command": []}


def ranks(name):
    outcome = train(name, "--limit=t1", args={"max_steps": 2})
    assert outcome.code == 0
    return int(sh("t1", f"grep -c local_rank: /srv/shared/output/{name}/rank-0.log")), outcome.output


def apply(**settings):
    return run("--limit=t1", "--tags=container", **WITH_TORCH | settings).rows["t1"]


def health(**settings):
    return play("health", "--limit=t1", metax_health_level="active", **settings).rows["t1"]


def test_a_node_of_two_die_boards_is_healthy_and_starts_a_rank_for_each_die():
    sh("t1", TORCH)
    with faults("t1", "two-dies"):
        count, output = ranks("without-torch")
        assert (count, "No module named 'torch'" in output) == (16, True)
        assert apply(metax_expected_gpus=16).state == "ok"
        row = health()
        assert (row.state, "8 GPUs healthy, with 16 dies" in row.text) == ("ok", True)
        count, output = ranks("all")
        assert (count, "were assumed" in output) == (16, False)
        assert (apply(swift_container_gpus="0-2").state, ranks("some")[0]) == ("ok", 6)


def test_a_container_that_misses_one_die_passes_nothing():
    sh("t1", TORCH)
    assert apply().state == "ok"
    with faults("t1", "two-dies", "lost-device"):
        assert "finds 15 of 16 devices" in train("short", "--limit=t1", kind="smoke").rows["t1"].text
        assert "finds 15 of 16 devices" in health().text
        sh("t1", "docker restart -t 0 swift")
        assert "can use 15 of 16 GPUs" in apply().text
