"""The two halves of preflight's look at a node's Python."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._host._node_python import python_obstacle, python_question


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"python_question": python_question, "python_obstacle": python_obstacle}
