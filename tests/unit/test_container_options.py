"""swift_container_options, from the inventory to docker_container and the Compose file."""

import json
from pathlib import Path

import pytest
import yaml
from ansible_collections.community import docker

from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._container import _compose
from plugins.plugin_utils._definition import _more_options
from tests.support.containers import created, release

PLUGINS = Path(next(iter(docker.__path__))) / "plugins"


def parse(**options):
    return _more_options.parse("swift_container_options", options)


def test_each_option_of_the_module_is_either_taken_or_refused_with_a_reason():
    text = (PLUGINS / "modules/docker_container.py").read_text().split('DOCUMENTATION = r"""')[1].split('"""')[0]
    offered, table = yaml.safe_load(text)["options"], _more_options.table()
    names = {name for key, option in offered.items() for name in (key, *option.get("aliases", []))}
    refused = {key for keys in table["refused"].values() for key in keys}
    assert names - {*table["allowed"], *table["aliases"], *refused} == set()
    assert set(table["allowed"]) - set(offered) == refused & set(table["allowed"]) == set()


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ({"cap-add": "cap_sys_ptrace, ipc_lock"}, {"capabilities": ["IPC_LOCK", "SYS_PTRACE"]}),
        ({"ulimits": ["stack=67108864"]}, {"ulimits": ["stack:67108864:67108864"]}),
        ({"ulimits": {"core": "unlimited"}}, {"ulimits": ["core:-1:-1"]}),
        ({"extra_hosts": ["storage:10.0.0.5"]}, {"etc_hosts": {"storage": "10.0.0.5"}}),
        ({"memory": "64gb", "cpus": "1.5"}, {"memory": "64G", "cpus": 1.5}),
        ({"cpuset_cpus": [0, "2-3"], "user": 1000}, {"cpuset_cpus": "0,2-3", "user": "1000"}),
        ({"tmpfs": "/scratch/:size=8g,exec"}, {"tmpfs": ["/scratch:size=8g,exec"]}),
        ({"labels": {"paid": True, "floor": 3}}, {"labels": ["paid=true", "floor=3"]}),
        ({"user": None, "labels": {}, "capabilities": [], "tty": "no", "memory": ""}, {}),
    ],
)
def test_a_spelling_makes_no_other_release(typed, clean):
    assert release(swift_container_options=typed) == release(swift_container_options=clean)
    assert (release(swift_container_options=clean) == release()) == (not clean)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"auto_remove": True}, "could delete the container's files"),
        ({"recreate": True}, "could end or freeze a job"),
        ({"init": False}, "could hide a job"),
        ({"env": {"A": "s3cret"}}, "Set swift_container_env"),
        ({"ulimits": ["memlock:-1"]}, "Set swift_container_memlock"),
        ({"ulimits": ["stack:9:1"]}, "not of the right form"),
        ({"capabilites": ["IPC_LOCK"]}, "Did you mean capabilities"),
        ({"cap_add": ["A"], "capabilities": ["B"]}, "twice"),
        ({"labels": {"gpufleet.metax.release": "x"}}, "says whose the container is"),
        ({"pid_mode": "container:other"}, "a switch of one would break the other"),
        ({"user": yaml.safe_load("1000:10")}, "Put it in quotes"),
        ({"etc_hosts": {"10.0.0.5": "storage"}}, "Write it like"),
        ({"published_ports": ["80:80"]}, "set network_mode to bridge"),
        ({"tmpfs": ["/workspace"]}, "would hide ms-swift"),
        ({"tmpfs": ["/workspace/ms-swift/output"]}, "a restart would lose its files"),
    ],
)
def test_an_option_that_is_not_for_us_is_refused(options, cause):
    with pytest.raises(Refusal, match=cause) as refusal:
        created(swift_container_options=options)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("key", _more_options.table()["allowed"])
@pytest.mark.parametrize("value", [[[1]], {"a": {"b": []}}, 1.5, -1, True, "a b", [None]], ids=str)
def test_any_value_is_taken_or_refused_without_a_traceback(key, value):
    try:
        options = parse(**{"network_mode": "bridge", "uts": "private", key: value})
    except Refusal as refusal:
        said = str(refusal)
    else:
        said = json.dumps([key, _more_options.for_compose(options)])
    assert key in said


def test_options_add_to_ours_and_reach_the_compose_file():
    options = {"ulimits": ["stack:8"], "labels": {"team": "vision"}, "capabilities": ["IPC_LOCK"], "memory": "1g"}
    arguments = created(swift_container_options=options)
    assert arguments["ulimits"] == ["memlock:-1:-1", "stack:8:8"]
    assert (arguments["labels"]["team"], arguments["labels"]["gpufleet.metax.container"]) == ("vision", "swift")
    inspected = {"Config": {"Image": "swift", "Labels": arguments["labels"]}, "HostConfig": {}}
    wanted = {"image": "swift", "cap_add": ["IPC_LOCK"], "labels": {"team": "vision"}, "mem_limit": 1 << 30}
    assert _compose.service_of(inspected, []) == wanted


def test_an_extra_volume_keeps_the_default_ones():
    extra = "/srv/hf:/root/.cache/huggingface"
    assert set(created(swift_container_extra_volumes=[extra])["volumes"]) == {*created()["volumes"], f"{extra}:rw"}
