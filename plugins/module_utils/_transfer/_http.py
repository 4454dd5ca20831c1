"""Downloads that go on where they stopped. The query of a signed address is kept apart from it, and never shown."""

from __future__ import annotations

import errno
import shutil
import time
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence
from urllib.error import HTTPError
from urllib.parse import urlsplit

from .._base._errors import Refusal
from .._base._files import sha256_of
from ._listing import size_of

ATTEMPTS = 3
# Opens an address from a byte on, and gives an HTTP response.
Open = Callable[[str, int], Any]
OpenUrl = Callable[..., Any]
Login = Mapping[str, str]


class Unavailable(Refusal):
    def __init__(self, address: str, error: object, if_missing: str = "Correct the address.") -> None:
        status, remedy = getattr(error, "code", None), "Check the web server; a rerun goes on where this stopped."
        if status in (401, 403):
            remedy = "Correct its entry in swift_image_credentials or, if the address is signed, get a fresh one."
            super().__init__(f"{address} refused the login ({error})", remedy)
        else:
            missing = status == 404 or isinstance(error, FileNotFoundError)
            super().__init__(f"{address} cannot be read ({error})", if_missing if missing else remedy)


def entry_for(address: str, credentials: Sequence[Login]) -> Login | None:
    """An entry with a port is for that port alone; one without is for the whole host."""
    by_host = {entry["host"]: entry for entry in credentials}
    return by_host.get(address) or by_host.get(address.partition(":")[0])


@dataclass(frozen=True)
class Opener:
    # Ansible's function of that name, which a module hands in.
    open_url: OpenUrl
    credentials: Sequence[Login] = field(default=(), repr=False)
    ca_path: str | None = None
    query: str = field(default="", repr=False)
    timeout: float = 60
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)

    def login_for(self, address: str) -> Login:
        """An object store refuses a request that has both a signature and a login."""
        is_let_in = self.query or "Authorization" in self.headers
        return {} if is_let_in else entry_for(urlsplit(address).netloc, self.credentials) or {}

    def __call__(self, address: str, start: int) -> Any:
        entry = self.login_for(address)
        return self.open_url(
            f"{address}?{self.query}" if self.query else address,
            headers={**self.headers, **({"Range": f"bytes={start}-"} if start else {})},
            url_username=entry.get("username"),
            url_password=entry.get("password"),
            force_basic_auth=bool(entry),
            use_netrc=not self.query,
            unredirected_headers=["Authorization"],
            ca_path=self.ca_path,
            decompress=False,
            timeout=self.timeout,
        )


def size_at(address: str, open_from: Open) -> int:
    """By GET, since a signature covers the method."""
    try:
        with open_from(address, 0) as response:
            return int(response.headers["Content-Length"] or sum(map(len, iter(lambda: response.read(1 << 20), b""))))
    except (OSError, HTTPException) as error:
        raise Unavailable(address, error) from None


def download(address: str, target: Path, size: int, open_from: Open) -> None:
    """Goes on from what `target` already holds. A server that ignores the range starts it afresh."""
    trouble: object = "the transfer ended early"
    for attempt in range(ATTEMPTS):
        have = size_of(target)
        if have is not None and have >= size:
            return
        time.sleep(attempt)
        # Opened first, so that a folder that cannot be written is not blamed on the server.
        with target.open("ab") as out:
            try:
                response = open_from(address, have or 0)
                out.truncate(have if getattr(response, "status", None) == 206 else 0)
                shutil.copyfileobj(response, out, 1 << 16)
            except (OSError, HTTPException) as error:
                if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                    raise
                trouble = error
        if isinstance(trouble, HTTPError) and trouble.code in (401, 403, 404):
            break
    if (size_of(target) or 0) < size:
        raise Unavailable(address, trouble)


def download_checked(address: str, target: Path, checksum: str, open_from: Open) -> None:
    if target.exists() and sha256_of(target) == checksum:
        return
    # Named by checksum, so that the rest of another file is never taken for the start of this one.
    partial = target.with_name(f".{checksum[:12]}.partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    download(address, partial, size_at(address, open_from), open_from)
    found = sha256_of(partial)
    if found != checksum:
        partial.unlink()
        raise Refusal(f"{address} has the checksum {found}, not {checksum}", "Correct the address or its sha256.")
    partial.replace(target)
