"""Whether a node's Python suits this ansible-core, judged from a shell's answer, since no module may run there."""

from __future__ import annotations

import re
import shlex

from ...module_utils._base._versions import numbers

# The newest ansible-core that still manages nodes with that Python.
LAST_CORE = {(3, 6): (2, 16), (3, 7): (2, 17), (3, 8): (2, 19)}
DISCOVERED = ["python3", *(f"python3.{minor}" for minor in range(14, 6, -1))]


def python_question(interpreter: str | None) -> str:
    commands = (
        DISCOVERED if not interpreter or interpreter.startswith("auto") else [shlex.join(shlex.split(interpreter))]
    )
    return "".join(f"{command} -V 2>&1; " for command in commands) + "true"


def python_obstacle(answer: str, core_version: str) -> str:
    """The obstacle with its remedy, or nothing."""
    core = tuple(numbers(core_version)[:2])
    needed = min((python for python, last in LAST_CORE.items() if core <= last), default=(3, 9))
    found = max(
        (tuple(numbers(text)) for text in re.findall(r"^Python (\d+\.\d+)", answer, re.MULTILINE)), default=None
    )
    if found and found >= needed:
        return ""
    has = "Python {}.{}".format(*found) if found else "no Python"
    return (
        f"The node has {has}, and ansible-core {core_version} needs {needed[0]}.{needed[1]} or later there. "
        "Install a newer one and set ansible_python_interpreter to it; the other checks need it too."
    )
