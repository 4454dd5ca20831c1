import ast
import sys

import pytest

from plugins.module_utils._base import _state
from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._container import _prune
from plugins.module_utils._docker import _daemon_config
from plugins.module_utils._docker._labels import RECIPE, is_our_image
from plugins.module_utils._image import _access, _build
from tests.support.modules import ROOT


@pytest.fixture
def state(tmp_path, monkeypatch):
    monkeypatch.setattr(_state, "STATE_DIR", tmp_path)
    return tmp_path / "thing.json"


def test_state_keeps_the_keys_that_it_does_not_know(state):
    state.write_text('{"format": 1, "data": {"other": 1}}')
    _state.update("thing", ours=2)
    assert _state.load("thing") == {"other": 1, "ours": 2}


@pytest.mark.parametrize("text", ["", "{", "[]", '{"format": 1}', '{"format": 2, "data": {}}'])
def test_damaged_or_newer_state_is_never_overwritten(state, text):
    state.write_text(text)
    with pytest.raises(Refusal, match=r"damaged|newer"):
        _state.update("thing", ours=2)
    assert state.read_text() == text


def test_daemon_json_gains_without_losing():
    current = {"dns": ["a"], "log-opts": {"max-size": "1m"}, "debug": True}
    wanted = {"dns": ["b"], "log-opts": {"max-file": "3"}}
    merged = _daemon_config.merged(current, wanted)
    assert merged == {"dns": ["a", "b"], "log-opts": {"max-size": "1m", "max-file": "3"}, "debug": True}
    assert _daemon_config.differing_keys(merged, wanted) == []


def test_a_broken_daemon_json_is_left_as_it_is(tmp_path, monkeypatch):
    monkeypatch.setattr(_daemon_config, "PATH", tmp_path / "daemon.json")
    _daemon_config.PATH.write_text("{,}")
    with pytest.raises(Refusal, match="not valid JSON"):
        _daemon_config.apply({"debug": True})
    assert _daemon_config.PATH.read_text() == "{,}"


def test_decommissioning_forgets_containers_and_jobs_but_not_what_is_known_of_the_host(state, monkeypatch):
    monkeypatch.setattr(_access, "CERTS", state.parent / "certs")
    of_the_host = ["docker", "driver", "hold", "repositories"]
    for name in [*of_the_host, "containers/swift", "jobs/a"]:
        _state.update(name, key=1)
    _prune._forget()
    assert _state.names() == of_the_host


def test_an_image_derived_from_ours_is_not_ours():
    config = {"Labels": {RECIPE: "abc"}}
    assert is_our_image({"Config": config, "RepoTags": ["swift:v4.4.0", "swift:4.4-full-abc"]})
    assert not is_our_image({"Config": config, "RepoTags": ["swift:v4.4.0"]})


def test_the_log_gives_the_failed_step_with_its_own_output():
    log = """#7 [stack 2/5] RUN . /tools/steps.sh uv; step 'Build vLLM'; fetch
#7 0.31 cloning
#8 [internal] load build context
#7 1.20 fatal: no such tag
#7 ERROR: process "/bin/bash -c ..." did not complete successfully: exit code: 128
------
ERROR: failed to solve"""
    assert _build.read_log(log) == {"step": "2/5 Build vLLM", "tail": "cloning\nfatal: no such tag"}


def test_a_build_that_died_without_an_exit_code_did_not_succeed(tmp_path):
    (tmp_path / "lock").touch()
    status = _build.status(tmp_path, None)
    assert (status["running"], status["succeeded"]) == (False, False)


@pytest.mark.parametrize("path", sorted(ROOT.glob("plugins/module*/**/*.py")), ids=lambda path: path.name)
def test_node_side_code_is_python_3_7_and_the_standard_library(path):
    tree = ast.parse(path.read_text(), feature_version=(3, 7))
    imported = {item.name for node in ast.walk(tree) if isinstance(node, ast.Import) for item in node.names}
    imported |= {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and not node.level}
    assert {name.partition(".")[0] for name in imported} <= {*sys.stdlib_module_names, "ansible"}
