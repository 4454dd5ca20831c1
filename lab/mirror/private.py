"""The mirror's private CA, its login and its proxy."""

from pathlib import Path

from . import WWW, run, write_files

FOLDER = Path("/srv/private")
ADDRESS = "172.29.77.2"
USER, PASSWORD = "lab", "mirror-pa55word"
NEW_KEY = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "3650"]


def publish() -> None:
    hashed = run("openssl", "passwd", "-apr1", PASSWORD)
    proxy = f"Port 3128\nLogLevel Connect\nConnectPort 443\nBasicAuth {USER} {PASSWORD}\n"
    write_files(FOLDER, {"htpasswd": f"{USER}:{hashed}", "proxy.conf": proxy})
    WWW.mkdir(parents=True, exist_ok=True)
    authority = ["-subj", "/CN=lab CA", "-addext", "keyUsage=critical,keyCertSign"]
    run(*NEW_KEY, *authority, "-keyout", FOLDER / "ca.key", "-out", WWW / "ca.pem")
    server = ["-subj", "/CN=mirror", "-addext", f"subjectAltName=IP:{ADDRESS}", "-addext", "basicConstraints=CA:FALSE"]
    signed = ["-CA", str(WWW / "ca.pem"), "-CAkey", str(FOLDER / "ca.key")]
    run(*NEW_KEY, *server, *signed, "-keyout", FOLDER / "server.key", "-out", FOLDER / "server.pem")
