"""State files as 0.1.0 wrote them on the lab."""

import json
import shutil

import pytest

from plugins.module_utils._base import _state
from tests.releases.checkout import PINS

SAMPLES = PINS / "state"
FILES = sorted(str(path.relative_to(SAMPLES)) for path in SAMPLES.rglob("*.json"))


def test_the_samples_hold_unfinished_work_too():
    keys = {key for name in FILES for key in json.loads((SAMPLES / name).read_text())["data"]}
    assert {"verified", "previous", "last", "rejected", "unfinished", "drained", "why", "expires"} <= keys


@pytest.mark.parametrize("sample", FILES)
def test_a_file_opens_whole(sample, tmp_path, monkeypatch):
    node, _, name = sample.partition("/")
    monkeypatch.setattr(_state, "STATE_DIR", shutil.copytree(SAMPLES / node, tmp_path / "state"))
    assert _state.load(name.removesuffix(".json")) == json.loads((SAMPLES / sample).read_text())["data"]
