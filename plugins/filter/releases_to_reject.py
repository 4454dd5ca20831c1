"""What a rollback without an argument is about."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._rollout._rollout import releases_to_reject

DOCUMENTATION = r"""
name: releases_to_reject
short_description: The releases of the newest rollout
description: Those that rollback.yml rejects, so that nodes which that rollout missed stay as they are.
options:
  _input: {description: Each node's record of its last switch., type: list, elements: dict, required: true}
"""

EXAMPLES = r"""
releases: "{{ [{'when': '2026-01-01', 'releases': ['0123456789ab']}] | gpufleet.metax.releases_to_reject }}"
"""

RETURN = r"""
_value: {description: Their hashes., type: list, elements: str}
"""


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"releases_to_reject": releases_to_reject}
