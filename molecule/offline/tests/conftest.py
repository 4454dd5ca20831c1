"""Makes one bundle for all the tests, on a connected side that cannot reach the nodes."""

import json
import shutil
from types import SimpleNamespace

import pytest

from lab import fleet as lab
from lab.waiting import wait_for
from tests.support import stages
from tests.support.fleet import kill, output_of, play, start
from tests.support.offline import NODES, tie_packages
from tests.support.transfer import noise, write


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """Filled by the first test that has a lab."""
    return SimpleNamespace(root=tmp_path_factory.mktemp("offline"), folder=None)


def make(made):
    systems, folder = made.root / "systems.json", made.root / "bundle"
    write(made.root / "model", {"config.json": b"{}", "model.bin": noise(3 << 20)})
    made.inventory = {
        "swift_assets": [{"name": "tiny", "folder": str(made.root / "model"), "revision": "v1"}],
        "metax_driver_build_packages": ["dkms", "gcc", "make", "tied-compiler"],
    }
    stages.bare()
    tie_packages()
    play("preflight", metax_offline_systems=str(systems), **made.inventory)
    described = json.loads(systems.read_text())
    described["controller"]["python"] = "3.13"
    systems.write_text(json.dumps(described))
    for name in NODES:
        lab.container_of(name).stop(timeout=0)
    made.variables = made.inventory | {"metax_offline_systems": str(systems), "metax_offline_bundle": str(folder)}
    first = start(playbook="playbooks/bundle.yml", **made.variables)
    wait_for("the second system", lambda: "of systems/rocky-9.6-x86_64 to" in output_of(first) or first.poll(), 900)
    kill(first)
    made.interrupted, made.resumed = output_of(first), play("bundle", **made.variables)
    assert made.resumed.code == 0
    shutil.rmtree(made.root / "model")
    made.folder = folder


@pytest.fixture
def bundle(scenario_lab, made):
    if not made.folder:
        make(made)
    yield made
    lab.container_of("mirror").start()
