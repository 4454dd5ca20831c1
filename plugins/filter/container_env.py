"""The container's environment, kept out of plans because it may hold tokens."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._definition._spec import container_env

DOCUMENTATION = r"""
name: container_env
short_description: Turn swift_container_env into the text values that Docker takes
description: Whole numbers become text. Values whose spelling YAML has lost are refused.
options:
  _input: {description: Names and values., type: dict, required: true}
"""

EXAMPLES = r"""
env: "{{ {'OMP_NUM_THREADS': 8} | gpufleet.metax.container_env }}"
"""

RETURN = r"""
_value: {description: The same names with text values., type: dict}
"""


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"container_env": container_env}
