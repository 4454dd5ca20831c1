"""Runs inside the tree of 0.1.0, and prints the image, release and container that its planner gives many settings."""

import json

from plugins.plugin_utils import _plan, _plan_container, _recipe, _settings

NODE = {
    "gpus": {
        "pci": [
            {"bus_id": f"0000:{bus}:00.0", "nodes": [f"/dev/dri/card{index + 1}", f"/dev/dri/renderD{index + 128}"]}
            for index, bus in enumerate(["05", "0b", "0e", "0f", "55", "56", "5b", "5e"])
        ],
        "groups": [44],
        "devices": ["/dev/dri", "/dev/mxcd"],
    },
    "driver_release": "3.8.0.10-1",
    "container": None,
    "neighbours": {},
    "releases": {"rejected": [], "last": None, "previous": None, "cut_off": False, "lock": None},
}
IMAGE = {"id": "sha256:1", "maca": "3.8.0", "fingerprint": "f"}
MODES = ("fast", "full")
RECIPES = [{"line": line, "mode": mode} for line in _recipe.DATA["lines"] for mode in MODES]
RECIPES += [{"line": "4.4", "mode": mode, "profile": profile} for mode in MODES for profile in ("megatron", "vllm")]
IMAGES = [
    *RECIPES,
    {"line": "v4.4", "mode": "Full"},
    {"name": "team/swift"},
    {"pins": {"swift": "v4.4.2"}},
    {"mode": "full", "pins": {"maca": "3.8.1"}},
    {"verify_commits": False},
    {"patch_swift": False},
    {"packages": ["trl==0.29.1"], "os_packages": ["htop"]},
    {"env": {"MOTTO": "one"}, "steps": ["echo 1 >/opt/mine"]},
    {"registry": "registry.example:5000/team", "pypi_url": "https://mirror.example/simple"},
    {"ref": "registry.example/team/own:1"},
]
SERVER = {"command": "swift deploy --port 8100", "ready_url": "http://127.0.0.1:8100"}
CONTAINERS = [
    {"name": "serve"},
    {"env": {"A": 1}},
    {"env": {"B": "一 $HOME", "A": "", "HF_TOKEN": "token"}},
    {"env": {"CUDA_VISIBLE_DEVICES": "0,1"}},
    {"volumes": []},
    {"volumes": ["/srv/swift/output:/workspace/ms-swift/output"]},
    {"volumes": ["/data/:/data/:ro", "/a//b:/b", "named:/named:rw", "/a/b:/b"]},
    {"gpus": "0-3"},
    {"gpus": 0},
    {"gpus": "7,2"},
    {"gpus": ["0000:5B:00.0", "5e:00.0"]},
    {"gpus": "0-7"},
    {"gpus": "ALL"},
    {"workdir": "/work"},
    {"privileged": False},
    {"privileged": "yes"},
    {"groups": []},
    {"groups": ["video", "render", "video"]},
    {"devices": ["/dev/fuse"]},
    {"devices": ["/dev/infiniband"]},
    {"devices": "/dev/net/tun,/dev/fuse:/dev/fuse:rw"},
    {"security_opts": []},
    {"security_opts": ["seccomp=unconfined", "label=disable"]},
    {"shm_size": "200G"},
    {"shm_size": "100 GiB"},
    {"shm_size": 1073741824},
    {"memlock": "64K"},
    {"memlock": -1},
    {"memlock": None},
    {"restart_policy": "on-failure"},
    {"restart_policy": "no"},
    {"restart_policy": False},
    {"log_size": "1G"},
    {"verify_command": ["test", "-c", "/dev/mxcd"]},
    {"verify_timeout": 20},
    {"strict_driver": True},
    {"rollback_releases": ["0123456789ab"]},
    {"accept_releases": ["0123456789ab"]},
    {"smoke_test": True, "smoke_args": ["--use_cpu", "true"]},
    SERVER,
    SERVER | {"command": ["jupyter"], "ready_timeout": 60},
    SERVER | {"name": "serve", "gpus": "6-7", "env": {"A": 1}, "volumes": ["/models:/models:ro"]},
]


def prefixed(prefix, settings):
    return {prefix + name: value for name, value in settings.items()}


def case(variables, infiniband):
    settings = _settings.settings_from(variables)
    (reference,) = _plan_container.probes(settings, _plan.Run())["images"]["references"]
    gpus = NODE["gpus"] | {"devices": NODE["gpus"]["devices"] + ["/dev/infiniband"] * infiniband}
    node = NODE | {"gpus": gpus, "images": {reference: IMAGE}}
    create = _plan_container.plan(settings, node, _plan.Run()).arguments["create"]
    release = create["labels"]["gpufleet.metax.release"]
    return {"variables": variables, "infiniband": infiniband, "image": reference, "release": release, "create": create}


settings = [{}, *(prefixed("swift_image_", item) for item in IMAGES)]
settings += [prefixed("swift_container_", item) for item in CONTAINERS]
settings += [{"swift_image_ref": "own:1", "swift_container_env": {"A": 1}, "swift_container_gpus": "0-3"}]
cases = [case(variables, infiniband) for variables in settings for infiniband in (False, True)]
print(json.dumps({"node": NODE, "image_on_node": IMAGE, "cases": cases}))
