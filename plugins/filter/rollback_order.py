"""What a rollback without an argument tells each node's planner."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._rollout._rollout import rollback_order

DOCUMENTATION = r"""
name: rollback_order
short_description: The releases of the newest rollout, and the containers that it switched
description: Used by rollback.yml, so that nodes and containers which that rollout missed stay as they are.
options:
  _input: {description: Each container's record of its last switch., type: list, elements: dict, required: true}
"""

EXAMPLES = r"""
order: "{{ [{'container': 'swift', 'when': '2026', 'releases': ['0123456789ab']}] | gpufleet.metax.rollback_order }}"
"""

RETURN = r"""
_value: {description: The option C(order) of M(gpufleet.metax.metax_plan)., type: dict}
"""


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"rollback_order": rollback_order}
