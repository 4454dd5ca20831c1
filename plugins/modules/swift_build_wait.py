#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Follow an image build to its end."""

from __future__ import annotations

DOCUMENTATION = r"""
module: swift_build_wait
short_description: Follow an image build to its end
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Prints each step as the build reaches it. A dropped connection is opened again; the build does not notice.
  - When the build fails, so does the task, with the failed step and the end of its output.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  folder: {description: The build's folder on the node., type: path, required: true}
  results_file: {description: The results file of the background task that builds., type: path}
  timeout: {description: Seconds to follow the build., type: int, default: 28800}
"""

EXAMPLES = r"""
- name: Follow the build
  gpufleet.metax.swift_build_wait:
    folder: /var/lib/metax-fleet/builds/4.4-fast-0123456789ab
"""

RETURN = r"""
step: {description: The last step or the failed one., type: str, returned: always}
log: {description: The path of the whole log on the node., type: str, returned: always}
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._image import _build


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "folder": {"type": "path", "required": True},
            "results_file": {"type": "path"},
            "timeout": {"type": "int", "default": 28800},
        },
        supports_check_mode=True,
    )
    # One look; the action plugin of the same name repeats it.
    module.exit_json(changed=False, **_build.status(Path(module.params["folder"]), module.params["results_file"]))


if __name__ == "__main__":
    main()
