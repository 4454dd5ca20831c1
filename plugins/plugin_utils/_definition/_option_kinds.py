"""The kinds of value that Docker's options take: as people type them, in a Compose file, and in `docker inspect`."""

from __future__ import annotations

import ipaddress
import posixpath
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ansible.module_utils.common.validation import check_type_bool, check_type_float, check_type_int

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from ...module_utils._docker._labels import PREFIX

LIMITS = "core cpu data fsize locks memlock msgqueue nice nofile nproc rss rtprio rttime sigpending stack".split()
DURATIONS = ("interval", "timeout", "start_period", "start_interval")
# Compose removes the containers that bear its labels.
FOREIGN_LABELS = (PREFIX, "com.docker.compose.")
PORT = r"(?:(?:[\d.]+|\[[\da-fA-F:]+\]):)?(\d+(?:-\d+)?):\d+(?:-\d+)?(?:/(tcp|udp))?"
# YAML reads 100:0 as this, in base 60. No ordinary account has a lower number than 100.
LEAST_MISREAD_USER = 6000


class Kind(NamedTuple):
    """`parse` takes the option's name too, and gives one spelling for each value. It may raise TypeError."""

    example: str
    parse: Callable[[str, Any], object]
    to_compose: Callable[[Any], object] = lambda value: value
    from_inspected: Callable[[Any], object] = lambda value: value


def _text(value: object) -> str:
    if isinstance(value, (list, Mapping, float)) or value is None:
        raise TypeError
    return str(value).lower() if isinstance(value, bool) else str(value)


def _items(value: object, separator: str = ",") -> list[str]:
    items = value if isinstance(value, list) else _text(value).split(separator)
    return list(dict.fromkeys(filter(None, (_text(item).strip() for item in items))))


def _mapping(_name: str, value: object, separator: str = "=") -> dict[str, str]:
    if isinstance(value, Mapping):
        return {_text(key): _text(item) for key, item in value.items()}
    return dict(re.split(separator, item, maxsplit=1) for item in _items(value))


def _labels(name: str, value: object) -> dict[str, str]:
    labels = _mapping(name, value)
    for key in (key for key in labels if key.startswith(FOREIGN_LABELS)):
        raise Refusal(f"{name} cannot hold {key}, which says whose the container is", "Choose another label.")
    return labels


def _hosts(name: str, value: object) -> dict[str, str]:
    hosts = _mapping(name, value, "[:=]").items()
    return {host: at if at == "host-gateway" else str(ipaddress.ip_address(at.strip("[]"))) for host, at in hosts}


def _capabilities(name: str, value: object) -> list[str]:
    words = (_values.matching(name, item.upper(), "[A-Z_]+", "[IPC_LOCK]") for item in _items(value))
    return sorted({word.removeprefix("CAP_") for word in words})


def _limit(name: str, value: object) -> int:
    word = _text(value).strip().lower()
    return -1 if word in ("-1", "unlimited") else int(word) if word.isdecimal() else _values.size(name, word)


def _ulimits(name: str, value: object) -> list[str]:
    limits = {}
    items = [f"{key}:{_text(size)}" for key, size in value.items()] if isinstance(value, Mapping) else _items(value)
    for kind, *sizes in (re.split("[:=]", item) for item in items):
        kind = _values.choice(f"A limit in {name}", kind, LIMITS)
        if kind in ("memlock", "nofile"):
            raise Refusal(f"{name} cannot hold {kind}, which has a variable of its own", f"Set swift_container_{kind}.")
        soft, hard = (_limit(name, size) for size in (sizes * 2 if len(sizes) == 1 else sizes))
        if kind in limits or (hard >= 0 and not 0 <= soft <= hard):
            raise ValueError
        limits[kind] = f"{kind}:{soft}:{hard}"
    return sorted(limits.values())


def _tmpfs(name: str, value: object) -> list[str]:
    items = [f"{at}:{how or ''}" for at, how in value.items()] if isinstance(value, Mapping) else _items(value, " ")
    places = (_values.matching(name, item, "/.+", '["/scratch:size=8g"]').partition(":") for item in items)
    return sorted(f"{posixpath.normpath(at)}:{how}".rstrip(":") for at, _colon, how in places)


def _user(name: str, value: object) -> str:
    if isinstance(value, int) and value >= LEAST_MISREAD_USER:
        raise Refusal(f"{name} was read as the number {value}, and YAML reads 1000:10 as one too", "Put it in quotes.")
    return _values.matching(name, _text(value), r"\w[\w.-]*(:\w[\w.-]*)?", '"1000:1000"')


def _namespace(name: str, value: object) -> str:
    word = _text(value).strip()
    if word.startswith("container:"):
        raise Refusal(f"{name} cannot be another container's, since a switch of one would break the other", "Use host.")
    if name.endswith("network_mode"):
        return _values.matching(name, word, r"\w[\w.-]*", "bridge")
    if name.endswith("ipc_mode"):
        return _values.choice(name, word, ("host", "private", "shareable"))
    return _values.choice(name, word or "private", ("host", "private")).replace("private", "")


def _rates(parse: Callable[[str, object], object]) -> Kind:
    def each(name: str, value: list[Mapping[str, object]]) -> object:
        return [{"path": _text(item["path"]), "rate": parse(name, item["rate"])} for item in value]

    def inspected(value: list[Mapping[str, object]]) -> object:
        return [{"path": item["Path"], "rate": item["Rate"]} for item in value]

    return Kind("[{path: /dev/sda, rate: 1000}]", each, from_inspected=inspected)


def _healthcheck(name: str, value: Mapping[str, object]) -> object:
    keys = ("test", "retries", *DURATIONS)
    checked = {_values.choice(f"A key of {name}", key, keys): item for key, item in value.items()}
    for key in set(checked) & set(DURATIONS):
        checked[key] = _values.matching(f"{name}.{key}", checked[key], r"(\d+(h|m|s|ms|us))+", "30s")
    return checked


def _ports(bindings: Mapping[str, list[Mapping[str, str]]]) -> list[str]:
    def outside(binding: Mapping[str, str]) -> str:
        address = f"[{binding['HostIp']}]" if ":" in binding["HostIp"] else binding["HostIp"]
        return f"{address}:{binding['HostPort']}".lstrip(":")

    return [f"{outside(binding)}:{port}" for port, listed in bindings.items() for binding in listed or []]


def _size_shown(count: int) -> object:
    return _values.show_size(count) if count > 0 else count


KINDS = {
    "text": Kind("one word", lambda name, value: _values.matching(name, _text(value), r"\S+", "one word")),
    "number": Kind("100", lambda _name, value: check_type_int(_text(value))),
    "seconds": Kind("30", lambda name, value: _values.positive(name, check_type_int(value)), "{}s".format),
    "switch": Kind("true", lambda _name, value: check_type_bool(value) or None),
    "cpus": Kind("1.5", lambda name, value: _values.positive(name, check_type_float(value)), float, lambda n: n / 1e9),
    "cpuset": Kind(
        '"0-15,32"',
        lambda name, value: _values.matching(name, ",".join(_items(value)), r"\d+(-\d+)?(,\d+(-\d+)?)*", '"0-15,32"'),
    ),
    "size": Kind("64G", lambda name, value: str(_values.size(name, value)), int, _size_shown),
    "limit": Kind("64G or unlimited", lambda name, value: str(_limit(name, value)), int, _size_shown),
    "list": Kind("[one, two]", lambda _name, value: _items(value)),
    "containers": Kind("[data]", lambda _name, value: _items(value), lambda names: [f"container:{n}" for n in names]),
    "capabilities": Kind("[IPC_LOCK]", _capabilities),
    "mapping": Kind('{name: "value"}', _mapping),
    "labels": Kind('{team: "vision"}', _labels),
    "hosts": Kind(
        "{storage: 10.0.0.5}",
        _hosts,
        lambda hosts: [f"{host}:{address}" for host, address in hosts.items()],
        lambda listed: _mapping("", listed, "[:=]"),
    ),
    "ulimits": Kind(
        '["stack:67108864"] or ["stack:SOFT:HARD"]',
        _ulimits,
        from_inspected=lambda limits: [f"{item['Name']}:{item['Soft']}:{item['Hard']}" for item in limits],
    ),
    "tmpfs": Kind('["/scratch:size=8g"]', _tmpfs, from_inspected=lambda places: _tmpfs("", places)),
    "user": Kind('"1000:1000"', _user),
    "namespace": Kind("host", _namespace),
    "cgroups": Kind("private", lambda name, value: _values.choice(name, value, ("host", "private"))),
    "ports": Kind(
        '["127.0.0.1:8888:8888"]',
        lambda name, value: sorted(_values.matching(name, item, PORT, '"8888:8888"') for item in _items(value)),
        from_inspected=_ports,
    ),
    "byte rates": _rates(lambda name, value: str(_values.size(name, value))),
    "rates": _rates(lambda _name, value: check_type_int(value)),
    "healthcheck": Kind("{test: [CMD, mx-smi], interval: 30s}", _healthcheck),
}
