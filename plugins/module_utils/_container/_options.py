"""The Docker options of our containers: one table for their creation, their hash and their Compose file."""

from __future__ import annotations

import posixpath
from typing import Any, Callable, List, NamedTuple

from .._base import _values
from .._base._errors import Refusal
from .._docker._inspected import IDLE_COMMAND

# A variable's name and value give the option's value.
Parser = Callable[[str, Any], object]
Words = List[str]


class Option(NamedTuple):
    # Its name in community.docker.docker_container.
    key: str
    # Its variable, after swift_container_. An option without one has the value that `parse` gives for nothing.
    variable: str | None
    parse: Parser
    # Its name in a Compose file, and where `docker inspect` shows it.
    compose: str = ""
    inspected: str = ""
    to_compose: Callable[[Any], object] = lambda value: value


def _always(value: object) -> Parser:
    return lambda _name, _value: value


def _as_given(_name: str, value: object) -> object:
    return value


def _sorted(_name: str, words: Words) -> Words:
    return sorted(set(words))


def _command(name: str, value: object) -> Words:
    return _values.command(name, value) or IDLE_COMMAND


def _folder(name: str, value: object) -> str:
    return _values.matching(name, value, "/.*", "/work")


def _size(name: str, value: object) -> str:
    return str(_values.size(name, value))


def _nofile(name: str, count: int) -> Words:
    return [f"nofile:{_values.positive(name, count)}:{count}"]


def _memlock(name: str, value: object) -> Words:
    limit = -1 if str(value).strip().lower() in ("-1", "unlimited") else _values.size(name, value)
    return [f"memlock:{limit}:{limit}"]


def _volume(name: str, text: str) -> str:
    parts = text.split(":")
    if len(parts) not in (2, 3) or not parts[1].startswith("/") or parts[0][:1] in ("", ".", "~"):
        remedy = "Write /host/folder:/container/folder, with :ro at the end for read-only."
        raise Refusal(f"{name} cannot hold {text!r}", remedy)
    return ":".join([posixpath.normpath(parts[0]), posixpath.normpath(parts[1]), "".join(parts[2:]) or "rw"])


def volumes(name: str, texts: Words) -> Words:
    parsed = sorted({_volume(name, text) for text in texts})
    targets = [volume.split(":")[1] for volume in parsed]
    for target in targets:
        if targets.count(target) > 1:
            raise Refusal(f"{name} mounts two folders on {target}", "Keep one of them.")
    return parsed


# In the order of the Compose file.
OPTIONS = [
    Option("entrypoint", "command", lambda *given: _command(*given)[:1], "entrypoint", "Config.Entrypoint"),
    Option("command", "command", lambda *given: _command(*given)[1:], "command", "Config.Cmd"),
    Option("working_dir", "workdir", _folder, "working_dir", "Config.WorkingDir"),
    # It may hold tokens, so its value comes from no plan.
    Option("env", None, _always(None), "environment", "Config.Env"),
    Option("init", None, _always(True), "init", "HostConfig.Init"),
    Option("network_mode", None, _always("host"), "network_mode", "HostConfig.NetworkMode"),
    Option("ipc_mode", None, _always("host"), "ipc", "HostConfig.IpcMode"),
    Option("uts", None, _always("host"), "uts", "HostConfig.UTSMode"),
    Option("privileged", "privileged", _as_given, "privileged", "HostConfig.Privileged"),
    Option("groups", "groups", _sorted, "group_add", "HostConfig.GroupAdd"),
    Option("shm_size", "shm_size", _size, "shm_size", "HostConfig.ShmSize"),
    Option(
        "ulimits",
        "memlock",
        _memlock,
        "ulimits",
        "HostConfig.Ulimits",
        lambda limits: {item["Name"]: {"soft": item["Soft"], "hard": item["Hard"]} for item in limits},
    ),
    Option("ulimits", "nofile", _nofile),
    Option("security_opts", "security_opts", _sorted, "security_opt", "HostConfig.SecurityOpt"),
    Option(
        "devices",
        "devices",
        _sorted,
        "devices",
        "HostConfig.Devices",
        lambda devices: [f"{item['PathOnHost']}:{item['PathInContainer']}" for item in devices],
    ),
    Option("volumes", "volumes", volumes, "volumes", "HostConfig.Binds"),
    Option("volumes", "extra_volumes", volumes),
    Option(
        "restart_policy",
        "restart_policy",
        lambda _name, word: word.replace("false", "no"),
        "restart",
        "HostConfig.RestartPolicy",
        lambda policy: policy["Name"],
    ),
    Option("log_driver", None, _always("json-file")),
    Option(
        "log_options",
        "log_size",
        lambda *given: {"max-size": _size(*given), "max-file": "3"},
        "logging",
        "HostConfig.LogConfig",
        lambda config: {"driver": config["Type"], "options": config["Config"]},
    ),
]
# An option enters the hash only when it is set, so that adding one switches no container. These have always been in it.
HASHED_WHEN_EMPTY = ("command", "groups", "security_opts", "devices", "volumes")
