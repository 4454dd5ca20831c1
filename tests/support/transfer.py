"""Folders with known contents, and a web server for them."""

import hashlib
import random
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# As on the lab's mirror.
QUERY = "Expires=4102444800&Signature=c2lnbmVk%2Bb3Blbg%3D%3D"
SECRET = "c2lnbmVk"


def noise(size, seed=1):
    return random.Random(seed).randbytes(size)


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def write(folder, files):
    """Gives their listing."""
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return {name: (len(data), sha256(data)) for name, data in files.items()}


def read(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextmanager
def web(files, query="", ranges=True):
    """Gives its address, and the requests that it has had. `files` are by their path as it is sent."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *words):
            pass

        def do_GET(self):
            path, _, given = self.path[1:].partition("?")
            start = int("".join(re.findall(r"bytes=(\d+)-", self.headers.get("Range", ""))) or 0) * ranges
            requests.append((path, start, self.headers.get("Authorization")))
            status = 403 if given != query else 404 if path not in files else 206 if start else 200
            body = files[path][start:] if status < 400 else b""
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.connection.sendall(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *given: None
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
