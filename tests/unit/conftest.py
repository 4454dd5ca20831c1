import pytest

from tests.support.memory_node import MemoryNode


@pytest.fixture
def memory(tmp_path, monkeypatch):
    """A node in memory that has a driver and no container yet."""
    return MemoryNode(tmp_path, monkeypatch)
