import pytest

from tests.support import stages


@pytest.fixture
def converged():
    """The other nodes trust the certificate of forky's registry, so none is replaced alone."""
    stages.converged(together=True)
