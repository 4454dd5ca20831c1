#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Save an image as a checksummed archive, or load one."""

from __future__ import annotations

DOCUMENTATION = r"""
module: swift_image_archive
short_description: Save an image as a checksummed archive, or load one
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Saving writes C(NAME.tar.gz) and C(NAME.json), and does nothing while they are up to date.
  - Loading checks the free space, resumes a download, and checks the checksum before and the layers after.
extends_documentation_fragment: [gpufleet.metax._common, gpufleet.metax._common.room]
options:
  action: {description: What to do., type: str, choices: [save, load], required: true}
  reference: {description: The image's name and tag., type: str, required: true}
  location: {description: The archives' folder or for loading its HTTP address., type: str, required: true}
  downloads: {description: Where a download waits., type: path, default: /var/lib/metax-fleet/downloads}
  access: {description: The folder from M(gpufleet.metax.swift_image_access)., type: path}
  timeout: {description: Seconds for saving or loading., type: int, default: 14400}
"""

EXAMPLES = r"""
- name: Load the image
  gpufleet.metax.swift_image_archive:
    action: load
    reference: swift:4.4-fast-0123456789ab
    location: https://mirror.example/images
    room: {keep_free: 10737418240}
"""

RETURN = r"""
path: {description: The archive., type: str, returned: when saving}
"""

import json
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.urls import open_url

from ..module_utils._base._errors import finish
from ..module_utils._base._files import read_text
from ..module_utils._docker import _images
from ..module_utils._image import _access, _archives


def opener(access: str | None) -> _archives.Open:
    credentials = json.loads(read_text(Path(access) / "credentials.json") or "[]") if access else []
    ca_path = f"{access}/ca" if access and read_text(f"{access}/ca") else None

    def open_from(address: str, start: int) -> Any:
        entry = _access.entry_for(urlsplit(address).netloc, credentials) or {}
        return open_url(
            address,
            headers={"Range": f"bytes={start}-"} if start else {},
            url_username=entry.get("username"),
            url_password=entry.get("password"),
            force_basic_auth=bool(entry),
            unredirected_headers=["Authorization"],
            ca_path=ca_path,
            decompress=False,
            timeout=60,
        )

    return open_from


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "action": {"type": "str", "choices": ["save", "load"], "required": True},
            "reference": {"type": "str", "required": True},
            "location": {"type": "str", "required": True},
            "downloads": {"type": "path", "default": "/var/lib/metax-fleet/downloads"},
            "access": {"type": "path"},
            "room": _images.ROOM,
            "timeout": {"type": "int", "default": 14400},
        }
    )
    params = module.params
    image = (params["reference"], params["location"], _images.Room(**params["room"]), params["timeout"])
    if params["action"] == "load":
        finish(module, lambda: _archives.load(*image, params["downloads"], opener(params["access"])))
    finish(module, lambda: _archives.export(*image))


if __name__ == "__main__":
    main()
