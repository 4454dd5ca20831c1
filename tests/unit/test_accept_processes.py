"""Which processes a test of acceptance takes for its own, and so may end."""

from plugins.module_utils._accept._load import Own
from plugins.module_utils._base import _processes
from plugins.module_utils._base._processes import Process


def test_a_rank_that_is_ending_is_no_stranger_and_no_stranger_is_ours(monkeypatch):
    leader, rank, job = (
        Process(10, "timeout", 1, 5, 10),
        Process(11, "python", 10, 6, 10),
        Process(12, "python", 1, 7, 12),
    )
    files = {(pid, "cgroup"): "box" for pid in (10, 11, 12)} | {(pid, "environ"): "METAX_TEST=t\0" for pid in (10, 11)}
    living, own = [leader, rank, job], Own("box", "t")
    monkeypatch.setattr(_processes, "living", lambda: iter(living))
    monkeypatch.setattr(_processes, "_read", lambda pid, name: files.get((pid, name), ""))
    assert own.now() == [leader, rank]
    files, living = {(12, "cgroup"): "box"}, [rank._replace(parent=1), job]
    assert [item.pid for item in own.now()] == [11]
    living = [job]
    assert own.now() == []
    living = [job, Process(10, "another job", 1, 9, 10)]
    assert own.now() == []
