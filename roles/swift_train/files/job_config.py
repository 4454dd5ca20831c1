"""Swift's own configuration file."""

import importlib.metadata
import json
import os
import re
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

CONFIG_BYTES = 1 << 16


def parser_for(path: str) -> Any:
    """Swift's own, and so there wherever Swift is."""
    return json if path.endswith(".json") else importlib.import_module("yaml")


def load_config(path: str) -> dict[str, Any]:
    if Path(path).stat().st_size > CONFIG_BYTES:
        raise ValueError(f"it is larger than {CONFIG_BYTES >> 10} KiB")
    parser, text = parser_for(path), Path(path).read_text("utf-8")
    config = json.loads(text) if parser is json else parser.safe_load(text)
    if not isinstance(config, dict):
        raise ValueError("it is no mapping of options")
    return config


def variables_of(config: dict[str, Any]) -> dict[str, str]:
    return {str(name): str(value) for name, value in (config.get("ENV") or {}).items()}


def with_config(job: dict[str, Any], stack: ExitStack) -> list[str]:
    """No flag can take back an option of the file, and in line 4.0 the file even wins. So Swift may get a copy."""
    path, command = job["config"], list(job["command"])
    place = command.index(path)
    flagged = command[place - 1] == "--config"
    del command[place - flagged : place + 1]
    # From line 4.1 on, the file is the first argument.
    for installed in importlib.metadata.distributions(name="ms_swift"):
        flagged = installed.version.startswith(("3.", "4.0."))
    config = load_config(path)
    kept = {key: value for key, value in config.items() if str(key).replace("-", "_") not in job["overridden"]}
    if len(kept) < len(config):
        scratch = stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm", ignore_cleanup_errors=True))
        path = os.path.join(scratch, os.path.basename(path))
        with open(path, "w", encoding="utf-8") as out:
            parser_for(path).dump(kept, out)
    return [*command[:2], *["--config"] * flagged, path, *command[2:]]


def describe_config(job: dict[str, Any]) -> dict[str, Any]:
    """Its options, without the values that may be secret."""
    try:
        config = load_config(job["config"])
        env = {name: value for name, value in variables_of(config).items() if name in job["variables"]}
    except Exception as error:
        # A parser's message goes on to quote the file.
        mark = getattr(error, "problem_mark", None)
        return {"error": f"line {mark.line + 1} is no valid YAML" if mark else str(error).partition("\n")[0]}
    options = {str(key).replace("-", "_"): value for key, value in config.items() if key != "ENV"}
    secret = [key for key in options if re.search("(hub|swanlab)_token|secret|password|api_key", key) and options[key]]
    return {"options": options | dict.fromkeys(secret, "[removed]"), "env": env}
