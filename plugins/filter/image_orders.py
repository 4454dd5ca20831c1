"""What a builder has to build for a fleet."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._image._delivery import orders

DOCUMENTATION = r"""
name: image_orders
short_description: The distinct images that some hosts need
description: Gives the recipe variables of one host for each image, for the swift_image role's entry point C(builder).
options:
  _input: {description: The variables of each host., type: list, elements: dict, required: true}
  revisions:
    description: The revision of the recipes for each host, or each C(HOST/CONTAINER), that sets none. A host that is
      not in it gets that of the builder's fleet, and the C(reference) of its order is that of revision 1.
    type: dict
positional: revisions
"""

EXAMPLES = r"""
orders: "{{ groups.gpus | map('extract', hostvars) | gpufleet.metax.image_orders }}"
"""

RETURN = r"""
_value: {description: One set of variables for each image., type: list, elements: dict}
"""


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"image_orders": orders}
