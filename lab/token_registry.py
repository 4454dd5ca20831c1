"""Runs in the mirror for a test: its registry once more, behind tokens and the private CA, as Harbor would be.

The registry is the real Distribution. The token service follows Distribution's specification of token authentication.
"""

import base64
import json
import ssl
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

PORT, TOKEN_PORT = 5445, 5446
CERTIFICATE, KEY = "/srv/private/server.pem", "/srv/private/server.key"
LOGIN = "Basic " + base64.b64encode(b"lab:mirror-pa55word").decode()


def _encoded(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _token(scopes: list[str]) -> str:
    chain = [base64.b64encode(ssl.PEM_cert_to_DER_cert(Path(CERTIFICATE).read_text())).decode()]
    parts = [scope.split(":") for scope in scopes]
    access = [{"type": kind, "name": name, "actions": actions.split(",")} for kind, name, actions in parts]
    claims = {"iss": "lab", "aud": "lab", "sub": "lab", "exp": int(time.time()) + 600, "access": access}
    signed = ".".join(_encoded(json.dumps(part).encode()) for part in ({"alg": "RS256", "x5c": chain}, claims))
    sign = ["openssl", "dgst", "-sha256", "-sign", KEY]
    return f"{signed}.{_encoded(subprocess.check_output(sign, input=signed.encode(), timeout=30))}"


class TokenService(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.headers["Authorization"] != LOGIN:
            self.send_error(401)
            return
        self.send_response(200)
        self.end_headers()
        scopes = " ".join(parse_qs(urlsplit(self.path).query).get("scope", [])).split()
        self.wfile.write(json.dumps({"token": _token(scopes)}).encode())

    def do_POST(self) -> None:
        """Clients try OAuth first, and take this answer to mean that there is none."""
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_error(404)


def main(address: str) -> None:
    server = ThreadingHTTPServer(("", TOKEN_PORT), TokenService)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(CERTIFICATE, KEY)
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    realm = f"https://{address}:{TOKEN_PORT}/token"
    settings = {
        "version": 0.1,
        "storage": {"filesystem": {"rootdirectory": "/srv/registry"}},
        "http": {"addr": f":{PORT}", "tls": {"certificate": CERTIFICATE, "key": KEY}},
        "auth": {"token": {"realm": realm, "service": "lab", "issuer": "lab", "rootcertbundle": "/srv/www/ca.pem"}},
    }
    Path("/run/token-registry.yml").write_text(json.dumps(settings))
    subprocess.Popen(["docker-registry", "serve", "/run/token-registry.yml"])
    server.serve_forever()


if __name__ == "__main__":
    main(sys.argv[1])
