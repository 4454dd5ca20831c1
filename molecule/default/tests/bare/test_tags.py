import pytest

from tests.support import stages
from tests.support.fleet import node, run


@pytest.mark.full
def test_the_driver_alone_reads_ok_with_its_release():
    stages.bare("gpu2")
    outcome = run("--limit=gpu2", "--tags=driver")
    assert (node("gpu2").file("/dev/mxcd").exists, node("gpu2").file("/usr/sbin/dockerd").exists) == (True, False)
    assert (outcome.code, outcome.states) == (0, {"gpu2": "ok"})
    assert "3.8.0" in outcome.rows["gpu2"].text
