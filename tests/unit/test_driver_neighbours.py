"""What a change of the driver does to others' containers and modules."""

import os

import pytest

from plugins.module_utils._base import _state
from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._base._process import Completed
from plugins.module_utils._driver import _driver_store


@pytest.fixture
def exporter(memory):
    memory.converge()
    box = memory.engine.create("exporter", {})
    memory.engine.start(box)
    return box


def test_an_agent_that_a_stop_would_delete_is_refused_before_anything_stops(memory, exporter, monkeypatch):
    inspect = memory.engine.inspect

    def with_rm(box):
        shown = inspect(box)
        return shown | {"HostConfig": shown["HostConfig"] | {"AutoRemove": box is exporter}}

    monkeypatch.setattr(memory.engine, "inspect", with_rm)
    done = memory.change_driver(agent_containers=["exporter"])
    assert (done["outcome"], "exporter was started with --rm" in done["msg"]) == ("failed", True)
    assert ({"docker stop", "before"} & set(memory.effects), exporter.running) == (set(), True)


def test_an_agent_that_vanishes_meanwhile_is_reported(memory, exporter):
    memory.trap = lambda *at: at == ("after", "driver.run") and memory.engine.boxes.pop(exporter.id)
    done = memory.change_driver(agent_containers=["exporter"])
    assert (done["outcome"], "exporter has vanished" in done["msg"]) == ("passed", True)


@pytest.mark.parametrize(
    ("record", "package", "built"),
    [(None, None, "3.10.14"), (None, "3.9.10-1", "3.9.10"), ("3.8.23", "3.9.10", "3.8.23")],
)
def test_only_the_installed_releases_module_is_rebuilt(record, package, built, tmp_path, monkeypatch):
    for name in ("metax-linux-3.8.23", "metax-linux-3.9.10", "metax-linux-3.10.14", "mlnx-ofed-kernel-24.10"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "dkms.conf").touch()
    commands = []
    monkeypatch.setattr(_state, "STATE_DIR", tmp_path)
    monkeypatch.setattr(_driver_store, "SOURCES", tmp_path)
    monkeypatch.setattr(_driver_store, "installed_versions", lambda _names: {"metax-linux": package} if package else {})
    monkeypatch.setattr(_driver_store, "run", lambda argv, _timeout: commands.append(argv) or Completed(10))
    monkeypatch.setattr(_driver_store._hardware, "kernel_module", lambda: {"installed": False})
    _state.update("driver", module=record)
    with pytest.raises(Refusal, match="built no metax module"):
        _driver_store.rebuild(_driver_store.Driver(None, {}, [], [], False, {}, "apt", [], 5, 5))
    assert commands == [["dkms", "install", f"metax-linux/{built}", "-k", os.uname().release]]
