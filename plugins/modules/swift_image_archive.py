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
  location:
    description: The archives' folder or, for loading, its HTTP address. That of one archive ends in C(#sha256=HEX).
    type: str
    required: true
  query: {description: The query of a signed address., type: str, default: ""}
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
files: {description: The size and SHA-256 of both files., type: dict, returned: when saving}
"""

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.urls import open_url

from ..module_utils._base._errors import finish
from ..module_utils._docker import _images
from ..module_utils._image import _access, _archives


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "action": {"type": "str", "choices": ["save", "load"], "required": True},
            "reference": {"type": "str", "required": True},
            "location": {"type": "str", "required": True},
            "query": {"type": "str", "default": "", "no_log": True},
            "downloads": {"type": "path", "default": "/var/lib/metax-fleet/downloads"},
            "access": {"type": "path"},
            "room": _images.ROOM,
            "timeout": {"type": "int", "default": 14400},
        }
    )
    params = module.params
    image = (params["reference"], params["location"], _images.Room(**params["room"]), params["timeout"])
    if params["action"] == "load":
        opener = _access.opener(open_url, params["access"], params["query"])
        finish(module, lambda: _archives.load(*image, params["downloads"], opener))
    finish(module, lambda: _archives.export(*image))


if __name__ == "__main__":
    main()
