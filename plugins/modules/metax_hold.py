#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Set or clear a node's hold."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_hold
short_description: Set or clear a node's hold
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - A node with a hold counts as busy. An existing hold is never replaced.
extends_documentation_fragment: [gpufleet.metax._common]
options:
  state: {description: Whether the node is to be held., type: str, choices: [present, absent], required: true}
  who: {description: The operator., type: str, required: true}
  why: {description: The reason for a new hold., type: str}
"""

EXAMPLES = r"""
- name: Hold the node
  gpufleet.metax.metax_hold:
    state: present
    who: ops
    why: waiting for a new riser
"""

RETURN = r"""
outcome:
  description: One of V(passed), V(deferred), V(unverified), V(reverted) and V(failed). C(msg) has the reason.
  type: str
  returned: always
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import _state
from ..module_utils._base._errors import Refusal, finish
from ..module_utils._safety._gate import describe_hold
from ..module_utils._safety._operation import Result, result


def hold(params: dict[str, Any], dry: bool) -> Result:
    if not (params["why"] or "").strip():
        raise Refusal("A hold needs a reason", "Give it like -e 'metax_hold_reason=\"new riser\"'.")
    existing, new = _state.load("hold"), {"who": params["who"], "when": _state.now(), "why": params["why"]}
    if existing:
        return result("passed", f"already {describe_hold(existing)}")
    if not dry:
        _state.update("hold", **new)
        _state.audit("hold", who=params["who"], said=params["why"])
    return result("planned" if dry else "passed", describe_hold(new), True)


def unhold(params: dict[str, Any], dry: bool) -> Result:
    existing = _state.load("hold")
    if not existing:
        return result("passed", "had no hold")
    if not dry:
        _state.remove("hold")
        _state.audit("unhold", who=params["who"], said=describe_hold(existing))
    return result("planned" if dry else "passed", f"no longer {describe_hold(existing)}", True)


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "state": {"type": "str", "choices": ["present", "absent"], "required": True},
            "who": {"type": "str", "required": True},
            "why": {"type": "str"},
        },
        supports_check_mode=True,
    )
    act = hold if module.params["state"] == "present" else unhold
    finish(module, lambda: act(module.params, module.check_mode))


if __name__ == "__main__":
    main()
