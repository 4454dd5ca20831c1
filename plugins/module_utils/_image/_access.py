"""Credentials, a proxy and a private CA, laid out for Docker and the build's tools in a folder in memory."""

from __future__ import annotations

import json
import shlex
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

from .._base._files import read_text, write_atomically
from .._transfer._http import Opener, OpenUrl, entry_for
from . import _logins

CERTS = Path("/etc/docker/certs.d")
CA_NAME = "gpufleet-metax.crt"
CREDENTIALS = {
    "type": "list",
    "elements": "dict",
    "default": [],
    "no_log": False,
    "options": {
        "host": {"type": "str", "required": True},
        "username": {"type": "str", "required": True},
        "password": {"type": "str", "required": True, "no_log": True},
    },
}


class Access(NamedTuple):
    folder: str
    credentials: list[dict[str, str]]
    registries: list[str]
    ca: str
    proxy: str | None
    no_proxy: list[str]


def opener(open_url: OpenUrl, folder: str | None, query: str = "") -> Opener:
    """With the logins and the CA that `prepare` has laid out there."""
    credentials = json.loads(read_text(f"{folder}/credentials.json") or "[]") if folder else []
    return Opener(open_url, credentials, f"{folder}/ca" if folder and read_text(f"{folder}/ca") else None, query)


def _docker_config(credentials: list[dict[str, str]], registries: list[str]) -> dict[str, Any]:
    """Root's own logins go on working, and its file is not touched."""
    home = Path.home() / ".docker"
    config = _logins.merged(_logins.read(home), {name: entry_for(name, credentials) for name in registries})
    config.pop("currentContext", None)
    config.setdefault("cliPluginsExtraDirs", []).append(str(home / "cli-plugins"))
    return config


def proxy_variables(access: Access) -> dict[str, str]:
    if not access.proxy:
        return {}
    address = urlsplit(access.proxy)
    entry = entry_for(address.netloc, access.credentials)
    login = f"{quote(entry['username'], safe='')}:{quote(entry['password'], safe='')}@" if entry else ""
    url = f"{address.scheme}://{login}{address.netloc}"
    return {"http_proxy": url, "https_proxy": url, "no_proxy": ",".join(access.no_proxy)}


def _netrc(credentials: list[dict[str, str]]) -> str:
    """.netrc knows no ports, so an entry for the whole host wins."""
    ranked = sorted(credentials, key=lambda entry: ":" not in entry["host"])
    hosts = {entry["host"].partition(":")[0]: entry for entry in ranked}
    return "".join(
        f"machine {host} login {item['username']} password {item['password']}\n" for host, item in hosts.items()
    )


def prepare(access: Access) -> dict[str, bool]:
    folder = Path(access.folder)
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    files = {
        "config.json": json.dumps(_docker_config(access.credentials, access.registries)),
        "credentials.json": json.dumps(access.credentials),
        "netrc": _netrc(access.credentials),
        "proxy": "".join(f"export {name}={shlex.quote(value)}\n" for name, value in proxy_variables(access).items()),
        "ca": access.ca,
    }
    for name, text in files.items():
        write_atomically(folder / name, text.encode(), 0o600)
    # dockerd reads these at each connection, so no restart is needed.
    paths = [CERTS / registry / CA_NAME for registry in access.registries] if access.ca else []
    stale = [path for path in paths if read_text(path) != access.ca]
    for path in stale:
        write_atomically(path, access.ca.encode())
    return {"changed": bool(stale)}
