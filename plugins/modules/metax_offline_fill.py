#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Take the maker's step in making an offline bundle."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_offline_fill
short_description: Take the maker's step in making an offline bundle
author: gpufleet.metax maintainers (!UNKNOWN)
description: It fills C(metax_offline_bundle) on the controller, with the Docker of the task's host.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  step:
    description:
      - V(mend) discards damaged files, and V(list) shows what is to be fetched.
      - V(pack) adds the controller's part and the packages, V(image) one image, and V(close) the row of the table.
    type: str
    choices: [mend, list, pack, image, close]
    required: true
  reference: {description: The image to add., type: str}
"""

EXAMPLES = r"""
- name: Show what is to be fetched
  gpufleet.metax.metax_offline_fill:
    step: list
"""

RETURN = r"""
images: {description: Those that the bundle lacks., type: list, elements: dict, returned: by the list}
"""
