import pytest

from tests.support import stages
from tests.support.fleet import ROOT, kill_what_is_left


@pytest.fixture(scope="module", autouse=True)
def scenario_lab(request):
    scenario = request.path.resolve().relative_to(ROOT / "molecule").parts[0]
    stages.enter(ROOT / "molecule" / scenario / "inventory")


@pytest.fixture(autouse=True)
def no_playbook_outlives_its_test():
    yield
    kill_what_is_left()


@pytest.fixture
def converged():
    stages.converged()


@pytest.fixture(scope="module")
def converged_once(scenario_lab):
    """For a file whose tests only look."""
    stages.converged()
