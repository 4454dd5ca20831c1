"""A container's launch settings as a Compose file, for users to extend."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from .._base import _state
from .._base._files import read_text, write_atomically
from .._docker import _engine, _labels
from . import _options


def path_of(name: str) -> Path:
    return _state.STATE_DIR / "compose" / f"{name}.yml"


def service_of(container: dict[str, Any], inherited_env: list[str]) -> dict[str, object]:
    """Without our labels, so that what Compose makes of it is never taken for ours."""
    env = [item for item in container["Config"].get("Env") or [] if item not in inherited_env]
    parts = {"Config": {**container["Config"], "Env": env}, "HostConfig": container["HostConfig"]}
    service = {"image": container["Config"]["Image"]}
    for option in _options.OPTIONS:
        part, _dot, key = option.inspected.partition(".")
        value = parts[part].get(key) if option.compose else None
        if value:
            service[option.compose] = option.to_compose(value)
    return {**{key: value for key, value in service.items() if value}, **_labels.options_of(container)}


def text_of(name: str, container: dict[str, Any]) -> str:
    inherited = ((_engine.image(container["Image"]) or {}).get("Config") or {}).get("Env") or []
    document = {"services": {name: service_of(container, inherited)}}
    # JSON is YAML. Compose would take a single $ for a variable.
    return json.dumps(document, indent=2, ensure_ascii=False).replace("$", "$$") + "\n"


def is_current(name: str, container: dict[str, Any]) -> bool:
    return path_of(name).exists() and read_text(path_of(name)) == text_of(name, container)


def write(name: str, container: dict[str, Any]) -> None:
    # The environment may hold tokens.
    write_atomically(path_of(name), text_of(name, container).encode(), 0o600)


def remove(name: str) -> None:
    with suppress(FileNotFoundError):
        path_of(name).unlink()
