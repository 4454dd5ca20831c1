"""Changes of daemon.json under a stand-in for systemd. The scenario `hosts` makes them on a real engine."""

import json
import subprocess

import pytest

from plugins.module_utils._base import _state
from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._base._process import Completed
from plugins.module_utils._base._processes import Process
from plugins.module_utils._docker import (
    _daemon,
    _daemon_check,
    _daemon_config,
    _daemon_start,
    _daemon_trial,
    _engine,
    _units,
)

THEIRS = '{ "mtu": 9000 }'


class Host:
    """Its Docker starts unless the file holds the word `bad`, or a key that is a flag too."""

    def __init__(self, folder):
        self.folder, self.file, self.pid, self.starts = folder, folder / "daemon.json", 1, 1
        self.file.write_text(THEIRS)
        self.give("")

    def give(self, flags):
        (self.folder / "docker.service").write_text(f"[Service]\nExecStart=dockerd {flags}\n")

    def start(self):
        trial = _daemon_config.trial()
        if _daemon_trial.DROP_IN.exists() and trial.folder.exists():
            subprocess.run(["sh", trial.folder / "fall-back.sh"], check=True, timeout=10, capture_output=True)
        config, self.starts = _daemon_config.load(), self.starts + 1
        self.pid = 0 if "bad" in str(config) or _daemon.clashes(config, _daemon.next_flags()) else self.starts
        if self.pid and _daemon_trial.DROP_IN.exists():
            trial.end()
        return self.pid

    def boot(self):
        return self.start() or self.start()

    def run(self, argv, _timeout):
        return Completed(1 if argv[1] in ("start", "restart") and not self.start() else 0)


@pytest.fixture
def host(tmp_path, monkeypatch):
    host = Host(tmp_path)
    for owner, name, value in [
        (_state, "STATE_DIR", tmp_path / "state"),
        (_units, "FOLDERS", [tmp_path]),
        (_daemon_config, "PATH", host.file),
        (_daemon_trial, "DROP_IN", tmp_path / "drop-in"),
        (_daemon, "process", lambda: Process(-host.pid, "dockerd", 1, 0) if host.pid else None),
        (_daemon, "is_active", lambda: bool(host.pid)),
        (_daemon, "_started_by_hand", lambda: None),
        (_daemon, "reloads", lambda _process: "bad" not in str(_daemon_config.load().get("labels"))),
        (_daemon_check, "objection", lambda _content: None),
        (_engine, "call", lambda *_: {"Containers": 1, "DockerRootDir": "/var/lib/docker"}),
        *((module, "run", host.run) for module in (_daemon, _daemon_start, _daemon_trial)),
    ]:
        monkeypatch.setattr(owner, name, value)
    return host


def test_a_boot_takes_back_all_untried_keys_and_they_are_not_written_again(host):
    _daemon_config.apply({"bip": "bad"})
    _daemon_config.apply({"log-level": "warn"})
    assert host.boot()
    assert host.file.read_text() == THEIRS
    assert "bip, log-level" in str(_daemon_start.after_first_start(["bip", "log-level"]))
    with pytest.raises(Refusal, match="did not take"):
        _daemon_config.apply({"bip": "bad", "log-level": "warn"})
    assert _daemon_config.apply({"bip": "good"}).written == ["bip"]
    assert host.boot()
    assert _daemon_start.after_first_start(["bip"]) is None


def test_a_file_that_was_not_there_is_taken_away_again(host):
    host.file.unlink()
    _daemon_config.apply({"bip": "bad"})
    assert host.boot()
    assert not host.file.exists()


def test_a_key_that_has_been_through_a_start_or_a_reload_is_never_taken_back(host):
    _daemon_config.apply({"log-level": "warn"})
    assert host.boot()
    _daemon_config.apply({"bip": "bad"})
    _daemon_config.apply({"debug": True})
    assert host.boot()
    assert _daemon_config.load() == {"mtu": 9000, "log-level": "warn", "debug": True}


def test_a_reloaded_key_leaves_no_drop_in_and_one_that_is_not_taken_no_trace_in_the_file(host):
    with pytest.raises(Refusal, match="did not take labels"):
        _daemon_config.apply({"labels": ["bad"]})
    assert host.file.read_text() == THEIRS
    _daemon_config.apply({"labels": ["good"]})
    assert (_daemon_trial.DROP_IN.exists(), _daemon_config.trial().is_open) == (False, False)


def test_somebodys_later_edit_survives_the_way_back(host):
    _daemon_config.apply({"bip": "bad"})
    host.file.write_text(json.dumps(_daemon_config.load() | {"ipv6": True}))
    assert not host.boot()
    with pytest.raises(Refusal, match="did not take bip"):
        _daemon_start.start()
    assert (bool(host.pid), _daemon_config.load()) == (True, {"mtu": 9000, "ipv6": True})


def test_keys_that_the_first_release_left_pending_have_a_way_back_too(host):
    host.file.with_name("daemon.json.20260101-000000~").write_text(THEIRS)
    host.file.write_text('{"mtu": "bad"}')
    _state.update("docker", daemon=_daemon.process().identity(), keys=["mtu"])
    _daemon_start.prepare()
    assert "did not take mtu" in str(_daemon_start.bring_up("restart"))
    assert (bool(host.pid), host.file.read_text()) == (True, THEIRS)


def test_a_key_is_not_blamed_for_an_engine_that_does_not_start_without_it(host):
    host.file.write_text('{"mtu": "bad"}')
    host.pid = 0
    _daemon_config.apply({"debug": True})
    with pytest.raises(Refusal, match="with or without the new debug"):
        _daemon_start.start()
    assert _daemon_config.apply({"debug": True}).written == ["debug"]


def test_a_running_engine_is_not_started_again(host):
    _daemon_config.apply({"log-level": "warn"})
    assert (_daemon_start.start(), host.starts, _daemon_config.trial().is_open) == (False, 1, True)


def test_a_flag_keeps_our_key_out_or_takes_its_place(host):
    host.give("-H fd://")
    host.pid, wanted = 0, {"live-restore": True, "hosts": ["x"]}
    assert _daemon_config.apply(wanted).written == ["live-restore"]
    host.give("--live-restore -H fd://")
    assert _daemon_config.apply(wanted) == ([], ["live-restore"])
    assert _daemon_start.start()


@pytest.mark.parametrize(("written", "flags"), [({}, "--mtu=1500"), ({"data-root": "/a"}, "--data-root=/b")])
def test_a_clash_that_is_not_ours_to_settle_stops_every_change_and_restart(host, written, flags):
    _daemon_config.apply(written)
    host.boot()
    host.give(flags)
    before = host.file.read_text()
    for act in (_daemon_start.prepare, lambda: _daemon_config.apply({"debug": True})):
        with pytest.raises(Refusal, match="cannot start while both"):
            act()
    assert host.file.read_text() == before


def test_no_restart_hides_containers_that_were_made_after_the_key_was_written(host):
    _daemon_config.apply({"data-root": "/data"})
    with pytest.raises(Refusal, match="would hide the containers"):
        _daemon_start.check()
