"""Describes a container that somebody made by hand. Its secrets stay on the node."""

from __future__ import annotations

import json
import re

from .._base._redact import is_secret, redact, redact_json, secrets_of
from .._docker import _engine
from .._workspace import _written

# The tokens of Hugging Face, ModelScope, OpenAI and GitHub show what they are, whatever their variable's name.
KNOWN_TOKEN = re.compile(r"\b(?:hf_|ms-(?=[0-9a-f]{8}-)|sk-|gh[pousr]_)[\w-]{20,}")


def describe(name: str) -> dict[str, object] | None:
    found = _engine.container(name) if _engine.is_present() else None
    if found is None:
        return None
    image = (_engine.image(found.image_id) or {}).get("Config") or {}
    env = {key: text for key, text in found.environment.items() if f"{key}={text}" not in (image.get("Env") or [])}
    labels = found.inspected["Config"].get("Labels") or {}
    settings = {part: found.inspected[part] for part in ("HostConfig", "Mounts")}
    settings["Config"] = {**found.inspected["Config"], "Env": None}
    text = json.dumps({**settings, "ImageConfig": {**image, "Env": None}, "Command": found.command})
    secrets = secrets_of(env, found.command) | secrets_of(labels, []) | set(KNOWN_TOKEN.findall(f"{text} {env}"))
    shown = {key: text for key, text in env.items() if not (text and is_secret(key, text))}
    return {
        "ours": found.is_ours,
        "inspected": json.loads(redact_json(text, secrets)),
        # None stands for a secret.
        "env": {key: text if key in shown and redact(text, secrets) == text else None for key, text in env.items()},
        "image_id": found.image_id,
        "tag_has_moved": (_engine.image(found.image) or {}).get("Id") != found.image_id,
        "files": [redact(line, secrets) for line in _written.left_in(found)],
    }
