#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Bring a folder's files to a node, checked and resumable."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_bring
short_description: Bring a folder's files to a node, checked and resumable
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Reads the files from the node's own view of their folder if it has one, or else from an address or through SSH.
  - Each is checked as it arrives. A rerun goes on within the file at which the last one stopped.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  files: {description: Each file's size and SHA-256 by its path., type: dict, required: true}
  to: {description: The folder to fill. Other files in it are removed., type: path, required: true}
  asset:
    description: Makes the files one C(revision) among the assets in O(to), for C(host), with C(commit) and C(stamp).
    type: dict
  folder: {description: The folder in which another host has the files., type: path, required: true}
  holder: {description: That host., type: str, required: true}
  address: {description: Where a web server offers that folder., type: str}
  door: {description: The socket of a program that has a pipe to that folder., type: path}
  no_door: {description: Why there is no such program., type: str, default: ""}
  in_place: {description: Whether to copy nothing if the node sees O(folder)., type: bool, default: false}
  keep_free: {description: The bytes that must stay free., type: int, default: 0}
  rate: {description: The most bytes in a second. 0 is no limit., type: int, default: 0}
  timeout: {description: Seconds for the whole call., type: int, default: 14400}
"""

EXAMPLES = r"""
- name: Copy a file from shared storage
  gpufleet.metax.metax_bring:
    files: {empty: [0, e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855]}
    folder: /shared/data
    holder: storage
    to: /srv/data
"""

RETURN = r"""
folder: {description: Where the node has the files., type: str, returned: success}
fetched: {description: The bytes that were transferred., type: int, returned: success}
"""

import os
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any, Iterator

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._assets import _staging
from ..module_utils._assets._store import Store
from ..module_utils._base import _apart
from ..module_utils._base._errors import Refusal, finish
from ..module_utils._base._process import deadline
from ..module_utils._transfer import _bring, _http, _listing, _origins


def sees_folder(params: dict[str, Any]) -> bool:
    with suppress(Refusal):
        return _apart.read("It", lambda: not _listing.lacking(Path(params["folder"]), params["files"]), 60)
    return False


def far_origins(params: dict[str, Any], connection: socket.socket) -> Iterator[_origins.Origin]:
    if params["address"]:
        # The node compiles what it imports on every call, and most sites have no such address.
        from ansible.module_utils.urls import open_url

        yield _origins.at_address(params["address"], _http.Opener(open_url))
    if params["door"]:
        yield _origins.through_ssh(f"{params['folder']} on {params['holder']}", params["door"], connection)


def bring(params: dict[str, Any]) -> dict[str, object]:
    limits, asset = _bring.Limits(params["keep_free"], params["rate"]), params["asset"]
    with socket.socket(socket.AF_UNIX) as connection, deadline(params["timeout"]):
        far, is_near = list(far_origins(params, connection)), sees_folder(params)
        if is_near and params["in_place"]:
            return {"changed": False, "folder": params["folder"], "fetched": 0}
        origins = [_origins.in_folder(Path(params["folder"]))] * is_near + far
        if not origins:
            remedy = "Mount that folder on the node, or reach the node with Ansible's connection ssh."
            raise Refusal(f"{params['folder']} cannot be brought from {params['holder']}: {params['no_door']}", remedy)
        if not asset:
            fetched = _bring.bring(params["files"], origins, Path(params["to"]), limits)
            return {"changed": fetched > 0, "folder": params["to"], "fetched": fetched}
        store, record = Store(params["to"]), _staging.Record(params["files"], asset["commit"], asset["stamp"])
        store.enrol(asset["host"])
        fetched = _staging.stage(store, asset["revision"], record, origins, limits, params["timeout"])
    return {"changed": True, "folder": f"{params['to']}/{asset['revision']}", "fetched": fetched}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "files": {"type": "dict", "required": True},
            **{name: {"type": "path", "required": True} for name in ("to", "folder")},
            "asset": {"type": "dict"},
            "holder": {"type": "str", "required": True},
            "address": {"type": "str"},
            "door": {"type": "path"},
            "no_door": {"type": "str", "default": ""},
            "in_place": {"type": "bool", "default": False},
            "keep_free": {"type": "int", "default": 0, "no_log": False},
            "rate": {"type": "int", "default": 0},
            "timeout": {"type": "int", "default": 14400},
        }
    )
    # A job comes first, and may run as any user.
    os.nice(10)
    os.umask(0o022)
    finish(module, lambda: bring(module.params))


if __name__ == "__main__":
    main()
