"""A container's launch settings as a Compose file, for users to extend."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from .._base import _state
from .._base._files import read_text, write_atomically
from .._docker import _engine


def path_of(name: str) -> Path:
    return _state.STATE_DIR / "compose" / f"{name}.yml"


def text_of(name: str, container: dict[str, Any]) -> str:
    """Without our labels, so that what Compose makes of it is never taken for ours."""
    config, host = container["Config"], container["HostConfig"]
    inherited = ((_engine.image(container["Image"]) or {}).get("Config") or {}).get("Env") or []
    service = {
        "image": config["Image"],
        "entrypoint": config.get("Entrypoint"),
        "command": config.get("Cmd"),
        "working_dir": config["WorkingDir"],
        "environment": [item for item in config["Env"] or [] if item not in inherited],
        "init": host.get("Init"),
        "network_mode": host["NetworkMode"],
        "ipc": host["IpcMode"],
        "uts": host["UTSMode"],
        "privileged": host["Privileged"],
        "group_add": host["GroupAdd"],
        "shm_size": host["ShmSize"],
        "ulimits": {item["Name"]: {"soft": item["Soft"], "hard": item["Hard"]} for item in host["Ulimits"] or []},
        "security_opt": host["SecurityOpt"],
        "devices": [f"{item['PathOnHost']}:{item['PathInContainer']}" for item in host["Devices"] or []],
        "volumes": host["Binds"],
        "restart": host["RestartPolicy"]["Name"],
        "logging": {"driver": host["LogConfig"]["Type"], "options": host["LogConfig"]["Config"]},
    }
    document = {"services": {name: {key: value for key, value in service.items() if value}}}
    # JSON is YAML. Compose would take a single $ for a variable.
    return json.dumps(document, indent=2, ensure_ascii=False).replace("$", "$$") + "\n"


def is_current(name: str, container: dict[str, Any]) -> bool:
    return path_of(name).exists() and read_text(path_of(name)) == text_of(name, container)


def write(name: str, container: dict[str, Any]) -> None:
    # The environment may hold tokens.
    write_atomically(path_of(name), text_of(name, container).encode(), 0o600)
