"""What MACA writes by itself keeps no container, wherever the environment puts it."""

import pytest
import yaml

from plugins.module_utils._docker import _engine
from plugins.module_utils._workspace import _written
from plugins.plugin_utils._core._settings import ROOT
from tests.unit.test_release import created


def written(node, path, *env):
    return _written.of(_engine.container(node.create("old", files={path: "1"}, env=list(env)).id))


@pytest.mark.parametrize(
    ("folder", "env"),
    [
        ("/root/.metax/shadercache", []),
        ("/root/mxlog", []),
        ("/root/_nvcc", []),
        ("/home/lab/.metax/shadercache", []),
        ("/home/lab/mxlog", []),
        ("/work/mxlog", ["HOME=/work/"]),
        ("/.metax/shadercache", ["HOME=/"]),
        ("/tmp/maca-cache", ["MACA_CACHE_PATH=/tmp/maca-cache/"]),
        ("/root/.cache/maca", ["MACA_CACHE_PATH=/root/.cache/maca"]),
        ("/root/.metax/shadercache", ["MACA_CACHE_PATH=/scratch/shadercache"]),
    ],
)
def test_a_cache_is_dropped_by_name(memory, folder, env):
    assert written(memory, f"{folder}/a/b", *env) == ([], [folder])


@pytest.mark.parametrize(
    ("path", "moved"),
    [
        ("/root/model.bin", "/root"),
        ("/root/model.bin", "/"),
        ("/root/model.bin", ""),
        ("/scratch/model.bin", "/scratch"),
        ("/root/.cache/huggingface/a", "/root/.cache"),
        ("/root/.cache/huggingface/a", "/root/.cache/maca/.."),
        ("/home/metax/notes", "/home/metax"),
        ("/metax/cache/models/a", "/metax/cache"),
        ("/maca-cache-notes/a", "/maca-cache"),
        ("/maca-cache/a", "maca-cache"),
        ("/mxlog/a", ""),
    ],
)
def test_a_folder_that_may_hold_more_than_the_cache_stays_a_users(memory, path, moved):
    assert written(memory, path, f"MACA_CACHE_PATH={moved}") == ([path], [])


def test_the_example_keeps_the_cache_on_a_volume():
    example = yaml.safe_load((ROOT / "inventories/example/group_vars/all.yml").read_text())
    volumes = created(swift_container_volumes=example["swift_container_volumes"])["volumes"]
    assert "/srv/swift/shadercache:/root/.metax/shadercache:rw" in volumes
