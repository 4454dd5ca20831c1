#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Add packages in bounded time, removing nothing."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_packages
short_description: Add packages in bounded time, removing nothing
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Installs after a dry run. It refuses to remove a package, upgrade a container engine or add a kernel.
  - When it fails, the repository's files are put back as they were.
  - Where apt already has the repository's address and suite, that entry is used and no second one is added.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  manager: {description: The package manager., type: str, choices: [apt, dnf], required: true}
  packages:
    description: What to install.
    type: list
    elements: dict
    default: []
    suboptions:
      name: {description: The package's name., type: str, required: true}
      version: {description: The leading fields of its version. The newest match is taken., type: str}
      remedy: {description: What to tell the user if it cannot be had., type: str, default: ""}
      last: {description: Install it only when the others are in place., type: bool, default: false}
      optional: {description: Leave it out if it is not on offer., type: bool, default: false}
      minimum: {description: Refuse if the newest version on offer is older than this., type: str}
  forbidden: {description: Packages that must not come along., type: list, elements: str, default: []}
  not_started: {description: systemd units that the packages may not start., type: list, elements: str, default: []}
  repository:
    description: A repository to add first.
    type: dict
    suboptions:
      name: {description: Its id., type: str, required: true}
      url: {description: Its address as shown in messages., type: str, required: true}
      variable: {description: The variable that sets the address., type: str, required: true}
      path: {description: The file that defines it., type: path, required: true}
      content: {description: That file's text., type: str, required: true}
      key_url: {description: Where its key is. Armoured and binary keys both work., type: str}
      key_path: {description: Where to keep the key., type: path}
  sources: {description: Repository lines in place of the node's., type: list, elements: str, default: []}
  timeout: {description: Seconds for the whole call., type: int, default: 1800}
  refresh_timeout: {description: Seconds for one refresh of package lists., type: int, default: 180}
"""

EXAMPLES = r"""
- name: Install requests
  gpufleet.metax.metax_packages:
    manager: apt
    packages: [{name: python3-requests}]
"""

RETURN = r"""
installed: {description: The packages installed or upgraded., type: list, elements: str, returned: success}
"""


from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.urls import open_url

from ..module_utils._base._errors import finish
from ..module_utils._base._process import deadline
from ..module_utils._packages._package_managers import MANAGERS, STALL_SECONDS
from ..module_utils._packages._packages import OPTIONS, Package, Repository, ensure, kept_from_starting


def main() -> None:
    module = AnsibleModule(argument_spec=OPTIONS)
    params = module.params

    def download(url: str) -> bytes:
        with deadline(params["refresh_timeout"]):
            return bytes(open_url(url, timeout=STALL_SECONDS).read(1 << 20))

    manager = MANAGERS[params["manager"]](params["timeout"], params["refresh_timeout"], sources=params["sources"])
    repository = Repository(**params["repository"]) if params["repository"] else None
    packages = [Package(**package) for package in params["packages"]]
    with kept_from_starting(params["not_started"]):
        finish(module, lambda: ensure(manager, repository, packages, params["forbidden"], download))


if __name__ == "__main__":
    main()
