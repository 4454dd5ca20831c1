"""A container's command may be a server. Its workers are no job, but what it starts later is one."""

import pytest

from plugins.module_utils._base import _state
from plugins.module_utils._safety import _gate
from tests.support.memory_node import URL, VERIFY

SERVED = VERIFY | {"ready_url": URL}


def command_of(node, box):
    return next(task.process for task in node.engine.tasks.values() if task.process.parent == box.pid)


@pytest.fixture(params=["launched", "restarted by Docker", "of 0.1.0", "of 0.1.0, restarted by Docker"])
def server(memory, request):
    box = memory.converge(verify=SERVED, url=URL, workers=("worker --port 1", "worker --port 2"))
    if "0.1.0" in request.param:
        _state.remove(_state.of_proof(box.id))
    if "restarted" in request.param:
        box.workers = ("worker --port 7", "worker --port 8")
        memory.reboot()
    memory.clock.sleep(300)
    memory.create("new", url=URL)
    return box


def test_a_server_with_its_workers_is_switched(memory, server):
    assert memory.switch("new", verify=SERVED)["outcome"] == "passed"


def test_a_job_that_the_server_has_started_defers_the_switch(memory, server):
    job = memory.start_job(parent=command_of(memory, server).pid)
    done = memory.switch("new", verify=SERVED)
    assert (done["outcome"], str(job) in done["msg"], memory.dead_jobs()) == ("deferred", True, [])


def test_one_more_process_that_looks_like_a_worker_is_a_job(memory, server):
    twin = memory.engine.spawn("python", command_of(memory, server).pid, container=server.id, cmdline="worker --port 3")
    assert _gate.work_in(server.id) == [twin]


def test_verifying_a_running_server_again_blesses_no_job(memory, server):
    job = memory.start_job(parent=command_of(memory, server).pid)
    assert memory.run("launch", candidate="swift-old", verify=SERVED)["outcome"] == "unverified"
    assert _gate.work_in(server.id) == [job]
