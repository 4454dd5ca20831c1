import fcntl
import os
import subprocess
import sys
from contextlib import contextmanager, nullcontext

import pytest

from plugins.module_utils._base import _processes, _state
from plugins.module_utils._docker import _engine
from plugins.module_utils._gpu import _hardware
from plugins.module_utils._safety import _gate, _journal, _members
from plugins.module_utils._safety._gate import Evidence, Policy, Purpose, Scope
from plugins.module_utils._service import _hold, _quarantine

POLICY = Policy(Scope("swift"), ["mx-smi", "a-very-long-agent-name"], ["busy-command"])

# An x marks what keeps work of a purpose off the node, and an X what does so in spite of force.
TABLE = """
            job build hold site drained lock driver own other doubt patching unpatched sick
switch       x    x    x    x     x      X     X     .    .     .      X        .       .
rollback     x    x    x    x     x      X     X     .    .     .      X        .       .
launch       x    x    x    x     x      X     X     X    .     .      X        .       .
driver       x    x    x    x     x      X     .     X    X     .      X        .       .
maintenance  x    x    x    x     x      X     X     X    X     .      .        .       .
job          x    x    x    x     x      X     X     X    X     x      X        x       x
test         x    x    .    x     x      X     X     X    .     .      X        .       .
testing      x    .    .    .     .      .     .     .    .     .      .        .       .
build        x    x    x    x     x      X     X     .    .     .      X        .       .
prune        x    x    x    x     x      X     .     .    .     .      .        .       .
step         x    x    x    .     .      .     .     .    .     .      .        .       .
status       x    x    x    x     x      X     X     X    X     .      X        .       .
peer         x    x    x    x     .      .     .     .    .     .      .        .       .
"""
HEAD, *ROWS = (line.split() for line in TABLE.strip().splitlines())
CELLS = [(purpose, situation, mark) for purpose, *marks in ROWS for situation, mark in zip(HEAD, marks, strict=True)]


@contextmanager
def building():
    folder = _state.STATE_DIR / "builds/4.4-fast"
    folder.mkdir(parents=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def drained_by_us(node):
    node.codes["busy-command"] = 1
    _journal.of_container("swift").set_drained(True)


def failed_maintenance(_node):
    _journal.of_maintenance().note(failed=True)
    _journal.of_maintenance().set_doubt("the module does not load")


SITUATIONS = {
    "job": lambda node: node.start_job(),
    "hold": lambda node: _hold.place("ops", "a new riser", dry=False),
    "site": lambda node: node.codes.update({"busy-command": 1}),
    "drained": drained_by_us,
    "driver": lambda node: _journal.of_driver().note(installed=False),
    "own": lambda node: _journal.of_container("swift").note(to="id"),
    "other": lambda node: _journal.of_container("serve").note(to="id"),
    "doubt": lambda node: _journal.of_driver().set_doubt("the way back failed"),
    "patching": lambda node: _journal.of_maintenance().note(begun=True),
    "unpatched": failed_maintenance,
    "sick": lambda node: _quarantine.place("the monitor", "a link is down"),
}


def test_the_table_has_every_purpose():
    assert [row[0] for row in ROWS] == [purpose.value for purpose in Purpose]


@pytest.mark.parametrize(("purpose", "situation", "mark"), CELLS)
def test_each_cell(memory, purpose, situation, mark):
    memory.converge()
    assert _gate.ask(POLICY, Purpose(purpose)).state == "idle"
    SITUATIONS.get(situation, lambda node: None)(memory)
    with {"build": building(), "lock": memory.locked_by("night shift")}.get(situation, nullcontext()):
        plain, forced = (_gate.ask(POLICY._replace(forced=force), Purpose(purpose)) for force in (False, True))
    assert (plain.passes, forced.passes) == (mark == ".", mark != "X")


@pytest.mark.parametrize(
    ("holder", "state"), [("mx-smi", "idle"), ("a-very-long-age", "idle"), ("python", "busy"), ("mx-smi2", "busy")]
)
def test_only_an_allowed_program_may_hold_a_gpu(memory, holder, state):
    memory.engine.spawn(holder, holds_gpu=True)
    assert _gate.ask(POLICY, Purpose.SWITCH).state == state


def test_an_allowed_name_counts_for_nothing_in_the_container(memory):
    memory.engine.spawn("mx-smi", container=memory.converge().id)
    assert [reason.evidence for reason in _gate.ask(POLICY, Purpose.SWITCH).reasons] == [Evidence.PROCESSES]


@pytest.mark.parametrize(("code", "state"), [(0, "idle"), (1, "busy"), (2, "unknown"), (127, "unknown")])
def test_the_sites_command_passes_only_with_exit_code_0(memory, code, state):
    memory.codes["busy-command"] = code
    verdict = _gate.ask(POLICY, Purpose.SWITCH)
    assert (verdict.state, verdict.passes) == (state, code == 0)


def test_an_orphan_that_init_has_adopted_is_work(memory):
    box = memory.converge()
    orphan = memory.start_job(parent=box.pid)
    assert _gate.work_in(box.id) == [orphan]


@pytest.mark.parametrize("beside_a_stranger", [False, True])
def test_the_askers_processes_may_start_and_end_during_the_look(memory, monkeypatch, beside_a_stranger):
    memory.converge()
    stranger = beside_a_stranger and memory.start_job()
    own, members_of = [memory.start_job()], _members.of

    def members_while_one_rank_follows_another(name):
        own.append(memory.start_job())
        members = members_of(name)
        del own[0]
        return members

    monkeypatch.setattr(_members, "of", members_while_one_rank_follows_another)
    verdict = _gate.ask(POLICY._replace(excused=own.copy), Purpose.TESTING)
    assert [reason.text for reason in verdict.reasons] == [f"container swift runs {stranger}"] * beside_a_stranger


def test_an_engine_that_does_not_answer_is_unknown(monkeypatch, tmp_path):
    (tmp_path / "socket").touch()
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/socket")
    monkeypatch.setattr(_state, "STATE_DIR", tmp_path)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setattr(_hardware, "device_nodes", lambda only: [])
    verdict = _gate.ask(Policy(Scope("swift")), Purpose.SWITCH)
    assert (verdict.state, verdict.passes, _engine.socket_path() in verdict.reason) == ("unknown", False, True)


def test_a_holder_is_found_by_device_number():
    code = "f = open('/dev/zero'); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        process = next(item for item in _processes.living() if item.pid == child.pid)
        held = [process.holds_any({os.stat(path).st_rdev}) for path in ("/dev/zero", "/dev/full")]
        child.communicate(b"\n", timeout=10)
    assert held == [True, False]
