#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Lay out credentials and a CA for a build or a transfer."""

from __future__ import annotations

DOCUMENTATION = r"""
module: swift_image_access
short_description: Lay out credentials and a CA for a build or a transfer
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Writes Docker's configuration and the build's secrets into a folder that only root can read. The caller removes it.
  - Has Docker trust the CA for the named registries.
extends_documentation_fragment: [gpufleet.metax._common, gpufleet.metax._common.credentials]
options:
  folder: {description: A folder under /run., type: path, required: true}
  registries: {description: The registries that will be used., type: list, elements: str, default: []}
  ca: {description: Certificates to trust as PEM., type: str, default: ""}
  proxy: {description: The proxy's address., type: str}
  no_proxy: {description: Hosts to reach without it., type: list, elements: str, default: []}
"""

EXAMPLES = r"""
- name: Prepare a pull
  gpufleet.metax.swift_image_access:
    folder: /run/metax-fleet/transfer
    registries: [registry.example]
    credentials: "{{ swift_image_credentials }}"
"""

RETURN = r"""
{}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._image import _access


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "folder": {"type": "path", "required": True},
            "credentials": _access.CREDENTIALS,
            "registries": {"type": "list", "elements": "str", "default": []},
            "ca": {"type": "str", "default": ""},
            "proxy": {"type": "str"},
            "no_proxy": {"type": "list", "elements": "str", "default": []},
        }
    )
    module.exit_json(**_access.prepare(_access.Access(**module.params)))


if __name__ == "__main__":
    main()
