"""A short campaign in memory, and proof that it notices a missing guard. `make chaos` runs the long one."""

import time

import pytest

from plugins.module_utils._base import _state
from plugins.module_utils._container import _exchange
from plugins.module_utils._safety import _gate, _journal
from tests.chaos import in_memory
from tests.chaos.promises import BrokenPromise
from tests.support.memory_node import MemoryNode

SEED, FAULTS = 1, 500


def test_every_kind_of_fault_strikes_and_nothing_is_lost(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _seconds: pytest.fail("A wait has escaped the node's clock."))
    assert set(+in_memory.run(SEED, FAULTS)) == set(in_memory.FAULTS)


def test_without_the_gates_last_look_a_job_dies(monkeypatch):
    forward, require = _exchange.Exchange.forward, _gate.require

    def forward_blindly(steps):
        monkeypatch.setattr(_gate, "require", lambda *_: None)
        try:
            forward(steps)
        finally:
            monkeypatch.setattr(_gate, "require", require)

    monkeypatch.setattr(_exchange.Exchange, "forward", forward_blindly)
    with pytest.raises(BrokenPromise, match=rf"(?s)a job died by our hand.*SEED={SEED}"):
        in_memory.run(SEED, 10 * FAULTS)


def test_without_a_journal_that_outlives_its_process_no_rerun_converges(monkeypatch):
    run = MemoryNode.run

    def run_forgetfully(node, *args, **given):
        if not node.holds_lock() and not node.disk_is_full:
            trap, node.trap = node.trap, lambda *_: None
            for journal in _journal.of_node():
                _state.update(journal.subject, unfinished=None)
            node.trap = trap
        return run(node, *args, **given)

    monkeypatch.setattr(MemoryNode, "run", run_forgetfully)
    with pytest.raises(BrokenPromise, match=r"a rerun did not converge|a sick node was handed back"):
        in_memory.run(SEED, 10 * FAULTS)
