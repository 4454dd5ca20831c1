"""Root's own Docker logins beside ours. The Docker SDK reads the file as community.docker does."""

import base64
import json
import os

import pytest
from docker.auth import load_config

from plugins.module_utils._image import _access, _logins

HUB = _logins.DOCKER_HUB
HELPER = """#!/bin/sh
read -r registry
[ "$registry" != unknown.example ] || { echo credentials not found in native keychain; exit 1; }
[ "$registry" = token.example ] && name='<token>' || name=${0##*-}
echo "{\\"Username\\": \\"$name\\", \\"Secret\\": \\"for $registry\\"}"
"""


@pytest.fixture
def root_has(tmp_path, monkeypatch):
    """Writes root's file. The helpers `store` and `helper` give their own name as the user's."""
    for name in ("store", "helper"):
        (tmp_path / f"docker-credential-{name}").write_text(HELPER)
        (tmp_path / f"docker-credential-{name}").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("DOCKER_CONFIG", raising=False)
    (tmp_path / ".docker").mkdir()
    return lambda config: (tmp_path / ".docker/config.json").write_text(json.dumps(config))


def sent(image):
    return json.loads(base64.urlsafe_b64decode(_logins.header(image)["X-Registry-Auth"]))


def inline(name):
    return {"auth": base64.b64encode(f"{name}:secret".encode()).decode()}


@pytest.mark.parametrize(
    ("config", "registry", "user"),
    [
        ({"credsStore": "store", "auths": {"ours.example": {}}}, "ours.example", "ours"),
        ({"credsStore": "store", "credHelpers": {"ours.example": "helper"}}, "ours.example", "ours"),
        ({"credsStore": "not-installed"}, "ours.example", "ours"),
        ({"credHelpers": {HUB: "helper"}}, "docker.io", "ours"),
        ({"auths": {"https://ours.example": inline("old")}}, "ours.example", "ours"),
        ({"auths": None, "credHelpers": None}, "ours.example", "ours"),
        ({"credsStore": "store", "auths": {"other.example": {}}}, "other.example", "store"),
        ({"credsStore": "store", "auths": {"https://other.example/v2/": {}}}, "other.example", "store"),
        ({"credsStore": "store"}, "used.example", "store"),
        ({"credsStore": "store", "credHelpers": {"used.example": "helper"}}, "used.example", "helper"),
        ({"auths": {"https://other.example": inline("root")}}, "other.example", "root"),
    ],
)
def test_our_logins_win_and_roots_others_stay(root_has, tmp_path, monkeypatch, config, registry, user):
    root_has(config)
    ours = [{"host": host, "username": "ours", "password": "secret"} for host in ("ours.example", "docker.io")]
    folder = tmp_path / "run"
    _access.prepare(_access.Access(str(folder), ours, ["ours.example", "docker.io", "used.example"], "", None, []))
    monkeypatch.setenv("DOCKER_CONFIG", str(folder))
    pushed = load_config(str(folder / "config.json")).resolve_authconfig(registry)
    assert (pushed.get("username") or pushed["Username"], sent(f"{registry}/swift:1")["username"]) == (user, user)


@pytest.mark.parametrize(
    ("image", "login"),
    [
        ("team/swift:1", {"username": "store", "password": f"for {HUB}"}),
        ("token.example/swift:1", {"identitytoken": "for token.example"}),
        ("unknown.example/swift:1", {}),
    ],
)
def test_the_engine_is_asked_with_the_login_of_roots_store(root_has, image, login):
    root_has({"credsStore": "store"})
    assert sent(image) == login
