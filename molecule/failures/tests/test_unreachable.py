import pytest

from lab import fleet
from lab.waiting import wait_for
from tests.support import stages
from tests.support.fleet import finish, node, run, start


def test_the_table_is_there_when_the_only_node_is_unreachable():
    outcome = run("--limit=switched-off")
    assert outcome.code != 0
    assert outcome.states == {"switched-off": "unreachable"}


@pytest.mark.full
def test_a_node_that_is_lost_on_the_way_reads_unreachable():
    stages.bare("dead-repository")
    process = start("--limit=dead-repository", metax_driver_repository_url="http://172.29.77.2/stalled/metax")
    wait_for("the installation", lambda: node("dead-repository").run("pgrep apt-get").succeeded, 60)
    fleet.container_of("dead-repository").kill()
    lost = finish(process)
    assert lost.code != 0
    assert lost.states == {"dead-repository": "unreachable"}
