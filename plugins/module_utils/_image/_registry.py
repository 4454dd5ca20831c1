"""The files of the registry that a builder can run: a certificate, a password file and the configuration."""

from __future__ import annotations

import ctypes
import ctypes.util
import hashlib
import json
import re
import secrets
import string
from pathlib import Path
from typing import Mapping

from .._base._errors import Refusal, tail
from .._base._files import read_text, write_atomically
from .._base._process import run
from .._base._state import STATE_DIR
from .._docker import _engine
from .._docker._inspected import Container

NAME = "metax-registry"
CONFIG = STATE_DIR / "registry"


def _bcrypt(password: str, setting: str) -> str:
    """Distribution takes no other hash, and Python has none of its own."""
    crypt = ctypes.CDLL(ctypes.util.find_library("crypt") or "libcrypt.so.1").crypt
    crypt.restype = ctypes.c_char_p
    hashed: str = (crypt(password.encode(), setting.encode()) or b"").decode()
    if not hashed.startswith("$2"):
        raise Refusal("This builder's libcrypt has no bcrypt", "Use a builder with libxcrypt, or another registry.")
    return hashed


def _password_line(old: str, username: str, password: str) -> str:
    salt = "".join(secrets.choice(string.ascii_letters + string.digits) for _count in range(22))
    setting = old.strip().partition(":")[2] if old.startswith(f"{username}:$2") else f"$2a$08${salt}"
    return f"{username}:{_bcrypt(password, setting)}\n"


def _certificate(host: str) -> None:
    kind = "IP" if re.fullmatch(r"[\d.]+", host) else "DNS"
    request = "openssl req -x509 -newkey rsa:3072 -nodes -days 3650 -subj /CN=metax-registry".split()
    files = ["-keyout", str(CONFIG / "key.pem"), "-out", str(CONFIG / "certificate.pem")]
    done = run([*request, "-addext", f"subjectAltName={kind}:{host}", *files], 120)
    if not done.ok:
        raise Refusal(f"No certificate could be made: {tail(done.output, 1)}", "Install openssl 1.1.1 or later.")
    write_atomically(CONFIG / "host", host.encode())


def wants_relabelling(container: Container | None) -> bool:
    """Under SELinux the volumes need `z`. Adding it replaces the container, so one that runs without is left so."""
    if container is None or container.inspected["State"]["Status"] != "running":
        return True
    return any(bind.endswith(":z") for bind in container.inspected["HostConfig"]["Binds"] or [])


def configure(address: str, login: Mapping[str, str]) -> dict[str, object]:
    host, _separator, port = address.partition(":")
    CONFIG.mkdir(parents=True, exist_ok=True)
    CONFIG.chmod(0o700)
    renew = read_text(CONFIG / "host") != host
    if renew:
        _certificate(host)
    settings = {
        "version": 0.1,
        "storage": {"filesystem": {"rootdirectory": "/data"}},
        "http": {
            "addr": f":{port or 443}",
            "tls": {"certificate": "/config/certificate.pem", "key": "/config/key.pem"},
        },
        "auth": {"htpasswd": {"realm": "metax", "path": "/config/htpasswd"}},
    }
    files = {
        "config.yml": json.dumps(settings, indent=2),
        "htpasswd": _password_line(read_text(CONFIG / "htpasswd") or "", login["username"], login["password"]),
    }
    stale = [name for name in files if read_text(CONFIG / name) != files[name]]
    for name in stale:
        write_atomically(CONFIG / name, files[name].encode(), 0o600)
    content = b"".join(Path(CONFIG / name).read_bytes() for name in (*files, "certificate.pem"))
    container = _engine.container(NAME) if _engine.is_present() else None
    return {
        "changed": renew or bool(stale),
        "config": str(CONFIG),
        "digest": hashlib.sha256(content).hexdigest()[:12],
        "relabel": wants_relabelling(container),
    }
