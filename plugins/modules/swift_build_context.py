#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Write an image's build context on the controller."""

from __future__ import annotations

DOCUMENTATION = r"""
module: swift_build_context
short_description: Write an image's build context on the controller
author: gpufleet.metax maintainers (!UNKNOWN)
description: Writes the Dockerfile and its tools for this host's recipe, for review or a plain C(docker build).
extends_documentation_fragment: [gpufleet.metax._common]
options:
  folder: {description: Gets one folder for each recipe., type: str, required: true}
"""

EXAMPLES = r"""
- name: Write the context
  gpufleet.metax.swift_build_context:
    folder: ~/contexts
"""

RETURN = r"""
path: {description: The context., type: str, returned: success}
"""
