"""A container's helpers, and the script that starts them before the container's own command."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from ...module_utils._docker._inspected import HELPERS
from ...module_utils._safety._helpers import PAUSE

NAME = "swift_container_services"
# The pipe is outside the loop, since a kernel that outlives its helper keeps it open.
KEEPER = f"""{HELPERS}
while :; do "$@"; echo "ended with exit code $?"; {shlex.join(PAUSE)}; done 2>&1 </dev/null |
while IFS= read -r line; do printf '[%s] %s\\n' "$0" "$line"; done"""
NO_TOKEN = re.compile(r"""--(ServerApp|NotebookApp|LabApp|IdentityProvider)\.token[= ](''|"")?( |$)""")

QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*["]""")
FOR_A_SHELL = re.compile(r"[&|;<>]|\$[\w{(]|^\w+=")


@dataclass(frozen=True)
class Service:
    # It may hold a token.
    command: list[str] = field(repr=False)
    # 0 where none is known.
    port: int


def port_in(command: list[str]) -> str | None:
    found = re.search(r"--(?:ServerApp\.)?port[= ](\d+)\b", " ".join(command))
    return found[1] if found else None


def _service(place: str, settings: object) -> Service:
    example = "Write it like {command: tensorboard --logdir output --port 6006}."
    if not isinstance(settings, Mapping):
        raise Refusal(f"{place} is not a mapping", example)
    for key in (key for key in settings if key not in ("command", "port")):
        remedy = "A helper has command and port. It gets the container's env, workdir and user."
        raise Refusal(f"{place} has the unknown key {key}", remedy)
    typed = settings.get("command")
    command = _values.command(f"{place}.command", typed) if isinstance(typed, (str, list)) else []
    if not command:
        raise Refusal(f"{place} has no command", example)
    if isinstance(typed, str) and FOR_A_SHELL.search(QUOTED.sub("", typed).strip()):
        cause = f"{place}.command has an operator or a variable that needs a shell, and no shell runs it"
        raise Refusal(cause, "Write it as [sh, -c, 'exec COMMAND']. It must stay in the foreground.")
    if NO_TOKEN.search(" ".join(command)) and not re.search(r"password[= ]['\"]?[\w$]", " ".join(command)):
        remedy = "Take that option out, and set JUPYTER_TOKEN in swift_container_env."
        raise Refusal(f"{place} would let anybody run code in the container, without a token", remedy)
    port = int(_values.matching(f"{place}.port", settings.get("port") or port_in(command) or 0, r"\d{1,5}", "6006"))
    if port > 65535:
        raise Refusal(f"{place}.port cannot be {port}", "Give one up to 65535.")
    return Service(command, port)


def parse(name: str, value: Mapping[object, object]) -> dict[str, Service]:
    found = {
        _values.matching(f"A name in {name}", key, r"\w[\w.-]*", "jupyter"): _service(f"{name}.{key}", settings)
        for key, settings in value.items()
    }
    return dict(sorted(found.items()))


def entrypoint(name: str, value: Mapping[object, object]) -> list[str]:
    """`setsid` takes the place of `&`, under which no kernel or terminal could be interrupted."""
    services = parse(name, value)
    lines = [" ".join([HELPERS, *(f"{key}:{service.port}" for key, service in services.items())]), "set -e"]
    lines += [shlex.join(["setsid", "-f", "sh", "-c", KEEPER, key, *item.command]) for key, item in services.items()]
    return ["sh", "-c", "\n".join([*lines, 'exec "$@"']), "sh"]
