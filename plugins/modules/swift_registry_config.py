#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Write the files of a builder's own registry."""

from __future__ import annotations

DOCUMENTATION = r"""
module: swift_registry_config
short_description: Write the files of a builder's own registry
author: gpufleet.metax maintainers (!UNKNOWN)
description: Makes a self-signed certificate for the address, a password file and Distribution's configuration.
extends_documentation_fragment: [gpufleet.metax._common, gpufleet.metax._common.credentials]
options:
  address: {description: The host and port by which nodes reach the registry., type: str, required: true}
"""

EXAMPLES = r"""
- name: Configure the registry
  gpufleet.metax.swift_registry_config:
    address: builder.example:5000
    credentials: "{{ swift_image_credentials }}"
"""

RETURN = r"""
config: {description: The folder with the files., type: str, returned: success}
digest: {description: Changes whenever they do., type: str, returned: success}
relabel: {description: Whether to mount its volumes with SELinux's option C(z)., type: bool, returned: success}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base._errors import finish
from ..module_utils._image import _access, _registry
from ..module_utils._transfer._http import entry_for


def main() -> None:
    module = AnsibleModule(
        argument_spec={"address": {"type": "str", "required": True}, "credentials": _access.CREDENTIALS}
    )
    address = module.params["address"]
    login = entry_for(address, module.params["credentials"])
    if login:
        finish(module, lambda: _registry.configure(address, login))
    module.fail_json(msg=f"There is no login for {address}. Add one to swift_image_credentials.")


if __name__ == "__main__":
    main()
