"""A stand-in for ModelScope and Hugging Face, after the requests that their clients make and the fields that they read.

It runs in the test's own process, and serves the same repositories under both hubs' paths.
"""

import hashlib
import json
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, unquote, urlsplit

Files = dict[str, bytes]
# Hugging Face keeps larger files in LFS, and gives a SHA-256 for those alone.
LFS_BYTES = 1000
# Both hubs send a download on to a CDN, with a signature.
SIGNATURE = "Expires=4102444800&Signature=cdn-s1gnature"


@dataclass
class Hub:
    # By kind, OWNER/NAME and revision.
    repositories: dict[tuple[str, str, str], Files] = field(default_factory=dict)
    token: str | None = None
    # Seconds after each 64 KiB of a download.
    pause: float = 0
    # What it sends in place of a file, as a broken mirror would.
    swapped: Files = field(default_factory=dict)
    # The bytes sent, by the file's name.
    sent: dict[str, int] = field(default_factory=dict)
    address: str = ""

    def files(self, kind: str, name: str, revision: str) -> Files:
        for (own_kind, own_name, own_revision), files in self.repositories.items():
            if (own_kind, own_name) == (kind, name) and revision in (own_revision, commit_of(files)):
                return files
        raise KeyError(name)


def commit_of(files: Files) -> str:
    return hashlib.sha1(b"".join(name.encode() + data for name, data in sorted(files.items()))).hexdigest()


def _modelscope_listing(files: Files, page: int, size: int) -> object:
    folders = {name.rpartition("/")[0] for name in files} - {""}
    entries = [{"Path": name, "Type": "tree", "Size": 0, "Sha256": ""} for name in sorted(folders)]
    for name, data in files.items():
        entries.append({"Path": name, "Type": "blob", "Size": len(data), "Sha256": hashlib.sha256(data).hexdigest()})
    return {"Code": 200, "Success": True, "Data": {"Files": entries[(page - 1) * size : page * size]}}


def _huggingface_entry(name: str, data: bytes) -> object:
    entry = {"type": "file", "path": name, "size": len(data)}
    lfs = {"oid": hashlib.sha256(data).hexdigest(), "size": len(data), "pointerSize": 134}
    blob = hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()
    return {**entry, "oid": "0" * 40, "lfs": lfs} if len(data) > LFS_BYTES else {**entry, "oid": blob}


class _Handler(BaseHTTPRequestHandler):
    hub: Hub

    def log_message(self, *_words: object) -> None:
        pass

    def _head(self, status: int, length: int, **headers: str) -> None:
        self.send_response(status)
        for name, value in {"Content-Length": str(length), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def _json(self, value: object, status: int = 200) -> None:
        body = json.dumps(value).encode()
        self._head(status, len(body), Content_Type="application/json")
        self.wfile.write(body)

    def _send(self, name: str, data: bytes) -> None:
        start = int("".join(re.findall(r"bytes=(\d+)-", self.headers.get("Range", ""))) or 0)
        part = {"Content_Range": f"bytes {start}-{len(data) - 1}/{len(data)}"} if start else {}
        self._head(206 if start else 200, len(data) - start, **part)
        for offset in range(start, len(data), 1 << 16):
            self.hub.sent[name] = self.hub.sent.get(name, 0) + self.wfile.write(data[offset : offset + (1 << 16)])
            time.sleep(self.hub.pause)

    def _redirect(self, kind: str, repository: str, revision: str, name: str) -> None:
        self._head(302, 0, Location=f"/cdn/{kind}/{repository}/{revision}/{name}?{SIGNATURE}")

    def _answer(self, path: str, query: dict[str, str]) -> None:
        hub = self.hub
        if found := re.fullmatch(r"/cdn/(\w+)/([^/]+/[^/]+)/([^/]+)/(.+)", path):
            name = unquote(found[4])
            self._send(name, hub.swapped.get(name, hub.files(found[1], found[2], found[3])[name]))
        elif hub.token and self.headers.get("Authorization") != f"Bearer {hub.token}":
            self._json({"Code": 401, "error": f"Invalid credentials: {self.headers.get('Authorization', '')[7:]}"}, 401)
        elif found := re.fullmatch(r"/api/v1/(model|dataset)s/([^/]+/[^/]+)/repo/(?:files|tree)", path):
            page = int(query.get("PageNumber", 1)), int(query.get("PageSize", 1 << 30))
            self._json(_modelscope_listing(hub.files(found[1], found[2], query["Revision"]), *page))
        elif found := re.fullmatch(r"/api/v1/(model|dataset)s/([^/]+/[^/]+)/repo", path):
            self._redirect(found[1], found[2], query["Revision"], quote(query["FilePath"]))
        elif found := re.fullmatch(r"/api/(model|dataset)s/([^/]+/[^/]+)/(revision|tree)/([^/]+)", path):
            files = hub.files(found[1], found[2], unquote(found[4]))
            tree = [_huggingface_entry(*item) for item in files.items()]
            self._json(tree if found[3] == "tree" else {"id": found[2], "sha": commit_of(files)})
        elif found := re.fullmatch(r"/(datasets/)?([^/]+/[^/]+)/resolve/([^/]+)/(.+)", path):
            self._redirect("dataset" if found[1] else "model", found[2], found[3], found[4])
        else:
            raise KeyError(path)

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        with suppress(ConnectionError):
            try:
                self._answer(address.path, dict(parse_qsl(address.query)))
            except KeyError:
                self._json({"Code": 404, "Message": "not found", "error": "not found"}, 404)


@contextmanager
def serving(hub: Hub) -> Iterator[Hub]:
    with ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"hub": hub})) as server:
        hub.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield hub
        finally:
            server.shutdown()
