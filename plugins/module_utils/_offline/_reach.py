"""Tries, from a node, the addresses that site.yml would need. It changes nothing."""

from __future__ import annotations

import json
import os
import re
import socket
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import replace
from http.client import HTTPException
from pathlib import Path
from typing import Iterator, Mapping, NamedTuple, Sequence
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit

from .._base import _apart
from .._base._errors import Refusal
from .._base._process import deadline
from .._base._redact import redact
from .._docker import _engine
from .._image import _logins
from .._packages._package_managers import MANAGERS
from .._packages._packages import Package, specs_of
from .._transfer._http import Opener

SECONDS = 15
MANIFESTS = ", ".join(
    [
        *(f"application/vnd.docker.distribution.manifest.{kind}v2+json" for kind in ("", "list.")),
        *(f"application/vnd.oci.image.{kind}.v1+json" for kind in ("manifest", "index")),
    ]
)


class Target(NamedTuple):
    # `address`, `image` or `folder`; `builder` is a host's port, at which nothing need listen yet.
    kind: str
    place: str
    # The one that sets it.
    variable: str
    # False where this run would put it there, so that only its server has to answer.
    exists: bool = True
    # Whether it is reached through the build's proxy.
    proxied: bool = False
    # The name under which the query of a signed address is given.
    signature: str = ""


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def split_reference(reference: str) -> tuple[str, str, str]:
    """The registry, the repository, and the tag or digest."""
    registry = _logins.host_of(reference)
    name, _separator, digest = re.sub(f"^{re.escape(registry)}/", "", reference).partition("@")
    repository, _separator, tag = name.partition(":")
    if registry == "docker.io":
        registry, repository = "registry-1.docker.io", repository if "/" in repository else f"library/{repository}"
    return registry, repository, digest or tag or "latest"


class Trial(NamedTuple):
    opener: Opener
    queries: Mapping[str, str]
    proxy: Mapping[str, str]
    # What daemon.json will say.
    daemon: Mapping[str, Sequence[str]]

    def _get(self, address: str, query: str = "", **headers: str) -> bytes:
        """The site's CA counts beside the system's."""
        opener = replace(self.opener, query=query, timeout=SECONDS, headers=headers)
        with deadline(3 * SECONDS):
            try:
                return bytes(opener(address, 0).read(1 << 18))
            except OSError as error:
                if not opener.ca_path or "CERTIFICATE_VERIFY_FAILED" not in str(error):
                    raise
            return bytes(replace(opener, ca_path=None)(address, 0).read(1 << 18))

    def _manifest_at(self, address: str) -> bytes:
        try:
            return self._get(address, Accept=MANIFESTS)
        except HTTPError as error:
            challenge = dict(re.findall(r'(\w+)="([^"]*)"', error.headers.get("WWW-Authenticate") or ""))
            if error.code != 401 or "://" not in challenge.get("realm", ""):
                raise
        login, realm = self.opener.login_for(address), challenge.pop("realm")
        asker = replace(self.opener, credentials=[{**login, "host": urlsplit(realm).netloc}] if login else [])
        granted = json.loads(self._replace(opener=asker)._get(f"{realm}?{urlencode(challenge)}"))
        token = granted.get("token") or granted["access_token"]
        return self._get(address, Accept=MANIFESTS, Authorization=f"Bearer {token}")

    def _manifest(self, registry: str, repository: str, tag: str) -> bytes:
        is_plain = registry in self.daemon.get("insecure-registries", ()) or registry.startswith(("localhost", "127."))
        mirrors = self.daemon.get("registry-mirrors", ()) if registry == "registry-1.docker.io" else ()
        for base in [*mirrors, *[f"http://{registry}"] * is_plain]:
            try:
                return self._manifest_at(f"{base.rstrip('/')}/v2/{repository}/manifests/{tag}")
            except (OSError, HTTPException) as error:
                if is_plain and getattr(error, "code", None) in (401, 403, 404):
                    raise
        return self._manifest_at(f"https://{registry}/v2/{repository}/manifests/{tag}")

    def _image(self, reference: str) -> None:
        """Docker knows its proxies, but may be missing, or lack the settings and the CA that it is to get."""
        with suppress(Refusal):
            if _engine.is_present():
                _engine.call("GET", f"/distribution/{reference}/json", headers=_logins.header(reference))
                return
        self._manifest(*split_reference(reference))

    def size(self, reference: str) -> int:
        """Of an image's compressed layers, or 0 if the registry does not say. Its first platform counts."""
        registry, repository, tag = split_reference(reference)
        with suppress(OSError, HTTPException, ValueError, LookupError):
            manifest = json.loads(self._manifest(registry, repository, tag))
            if "manifests" in manifest:
                manifest = json.loads(self._manifest(registry, repository, manifest["manifests"][0]["digest"]))
            return sum(int(layer["size"]) for layer in manifest["layers"])
        return 0

    def _try(self, target: Target, place: str) -> None:
        if target.kind == "folder":
            _apart.read(place, lambda: len(os.listdir(place)) if target.exists else Path(place).exists(), SECONDS)
        elif target.kind == "image":
            self._image(place)
        elif target.kind == "builder":
            with suppress(ConnectionRefusedError), socket.create_connection(_port_of(place), SECONDS):
                pass
        else:
            self._get(place, self.queries.get(target.signature, ""))

    def obstacle(self, target: Target) -> str | None:
        place = target.place.replace("{machine}", os.uname().machine)
        try:
            with _environment(self.proxy if target.proxied else {}):
                self._try(target, place)
            return None
        except (OSError, HTTPException, Refusal, ValueError, KeyError) as error:
            status = getattr(error, "code", None)
            if not target.exists and status in ((404,) if target.kind == "image" else (403, 404)):
                return None
            why = redact(
                str(getattr(error, "cause", None) or getattr(error, "reason", None) or error), self.queries.values()
            )
        login = ", and its entry in swift_image_credentials" * (status in (401, 403) and not target.signature)
        return f"{place} cannot be reached from this node ({why}). Check {target.variable}{login}."


def _port_of(place: str) -> tuple[str, int]:
    host, _separator, port = place.partition(":")
    return host, int(port or 443)


class Installation(NamedTuple):
    """The options of metax_packages that say where its packages come from."""

    manager: str
    sources: list[str]
    refresh_timeout: int
    packages: list[Package]
    repository: Mapping[str, str] | None


def of_packages(work: Installation) -> Iterator[str]:
    """By the node's own apt or dnf, which knows its proxy. Its package lists stay as they are."""
    repository = work.repository
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        seconds = (3 * work.refresh_timeout, work.refresh_timeout)
        managers = [MANAGERS[work.manager](*seconds, theirs, work.sources)]
        if repository:
            # Its key is not on the node yet, and is tried as an address of its own.
            lines = re.sub(r"signed-by=[^\s\]]+", "trusted=yes", repository["content"]).splitlines()
            managers.append(MANAGERS[work.manager](*seconds, ours, lines))
            managers[1].takes_own_files = False
            trouble = managers[1].refresh(None, repository["name"] if work.manager == "dnf" else None)
            if trouble:
                yield f"{repository['url']} cannot be used from this node ({trouble}). Check {repository['variable']}."
                return
        stale = managers[0].refresh(None, None) if work.packages else None
        for package in (item for item in work.packages if not item.optional):
            offering = next((manager for manager in reversed(managers) if manager.versions(package.name)), None)
            try:
                if offering:
                    specs_of(offering, package)
                elif managers[0].simulate([package.name])[0] is None:
                    why = f" (a repository could not be refreshed: {redact(stale, [])})" if stale else ""
                    raise Refusal(f"{package.name} is not on offer{why}", package.remedy)
            except Refusal as refusal:
                yield str(refusal)
