"""Registry logins in the file of Docker's client, where `credHelpers` beats `credsStore`, and that beats `auths`."""

from __future__ import annotations

import base64
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Mapping

from .._base._files import read_text
from .._base._process import run

DOCKER_HUB = "https://index.docker.io/v1/"


def host_of(reference: str) -> str:
    first, slash, _rest = reference.partition("/")
    return first if slash and (set(first) & set(".:") or first == "localhost") else "docker.io"


def _key(registry: str) -> str:
    """The name under which Docker looks for a login. Older clients wrote whole addresses."""
    host = re.sub("^https?://", "", registry).partition("/")[0]
    return DOCKER_HUB if host in ("docker.io", "index.docker.io") else host


def read(folder: Path) -> dict[str, Any]:
    """Like Docker's client, this goes on without a file that it cannot parse."""
    config: dict[str, Any] = {}
    with suppress(ValueError):
        config = json.loads(read_text(folder / "config.json") or "{}")
    return config


def merged(config: Mapping[str, Any], logins: Mapping[str, Mapping[str, str] | None]) -> dict[str, Any]:
    """`logins` has each registry that will be used, with our login if we have one. Ours win, and all others stay.

    An empty helper would exempt a registry from the store for Docker's client, but not for community.docker, which
    pushes. So the store becomes the helper of each other registry.
    """
    result = dict(config)
    store, auths = result.pop("credsStore", None), dict(config.get("auths") or {})
    helpers = {_key(registry): store for registry in [*auths, *logins] if store}
    helpers.update(config.get("credHelpers") or {})
    for registry, login in logins.items():
        if login:
            token = base64.b64encode(f"{login['username']}:{login['password']}".encode()).decode()
            auths[_key(registry)] = {"auth": token}
            helpers.pop(_key(registry), None)
    return {**result, "auths": auths, "credHelpers": helpers}


def _from_helper(helper: str, key: str) -> dict[str, str]:
    done = run(["sh", "-c", 'printf %s "$1" | "$2" get', "-", key, f"docker-credential-{helper}"], 30)
    with suppress(ValueError, KeyError):
        found = json.loads(done.stdout)
        if found["Username"] == "<token>":
            return {"identitytoken": found["Secret"]}
        return {"username": found["Username"], "password": found["Secret"]}
    return {}


def _from_file(auths: Mapping[str, Mapping[str, str]], key: str) -> dict[str, str]:
    entry = auths.get(key) or {_key(name): entry for name, entry in auths.items()}.get(key, {})
    username, _separator, password = base64.b64decode(entry.get("auth", "")).decode().partition(":")
    return {"username": username, "password": password, "identitytoken": entry.get("identitytoken", "")}


def header(image: str) -> dict[str, str]:
    """The engine's form of the login that Docker's client has for an image's registry."""
    config, key = read(Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker")), _key(host_of(image))
    helper = (config.get("credHelpers") or {}).get(key, config.get("credsStore"))
    login = _from_helper(helper, key) if helper else _from_file(config.get("auths") or {}, key)
    return {"X-Registry-Auth": base64.urlsafe_b64encode(json.dumps(login).encode()).decode()}
