"""Spells a next step as a command that can be pasted, starting from the command that ran."""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ansible.parsing.splitter import parse_kv

from ...module_utils._base._redact import redact
from .._core._outcome import NextStep, State
from .._core._settings import OPTIONS, ROOT

# A row for more nodes than this keeps the run's own limit.
MOST_NAMES = 8
LONGEST_VALUE = 120
# These were given for one kind of work, and do not pass to another playbook.
CONSENTS = ("metax_force_hosts", "metax_interrupt_jobs")
MAY_HOLD_SECRETS = r"_(env|command|steps|services|container_options)$|^swift_containers$"


def _parser() -> argparse.ArgumentParser:
    """Knows the options that a next step may change. The others are repeated as they were typed."""
    parser = argparse.ArgumentParser(add_help=False)
    for names in (("-e", "--extra-vars"), ("-t", "--tags"), ("--skip-tags",)):
        parser.add_argument(*names, action="append", default=[])
    for names in (("-l", "--limit"), ("--start-at-task",)):
        parser.add_argument(*names)
    for names in (("-C", "--check"), ("-D", "--diff"), ("-v", "--verbose")):
        parser.add_argument(*names, action="store_true")
    # These can share a dash with those above, as in -KC.
    for flag in ("-b", "-k", "-K", "-J"):
        parser.add_argument(flag, dest="flags", action="append_const", const=flag, default=[])
    return parser


def may_be_shown(name: str, value: object) -> bool:
    """Only our own variables are known not to be secret, and only some of them."""
    text = json.dumps(value)
    if name not in OPTIONS or OPTIONS[name].get("no_log") or re.search(MAY_HOLD_SECRETS, name):
        return False
    return (
        len(text) <= LONGEST_VALUE
        and redact(text, []) == text
        and not re.search(r"token|secret|passw|://\S*\?", text, re.I)
    )


def _saved(text: str) -> str:
    """Keeps variables out of the log, in a file that only the operator can read."""
    handle, path = tempfile.mkstemp(".json", "metax-")
    with os.fdopen(handle, "w", encoding="utf-8") as out:
        out.write(text)
    return f"@{path}"


def _assignment(name: str, value: object) -> str:
    plain = isinstance(value, str) and re.fullmatch(r"[\w.,:/@%+-]*", value)
    return f"{name}={value}" if plain else json.dumps({name: value}, ensure_ascii=False)


def _variables(text: str) -> Mapping[str, object] | None:
    """The variables of one -e, or None for YAML, which may hold tags."""
    with suppress(ValueError):
        return dict(json.loads(text) if text.startswith(("{", "[")) else parse_kv(text))
    return None


class Command:
    """With `together`, the run's nodes act as one, as those of a job do, so a next step is for all of them."""

    def __init__(self, argv: Sequence[str], playbooks: Sequence[str], together: bool = False) -> None:
        self.given, rest = _parser().parse_known_args(argv[1:])
        on_path = shutil.which(Path(argv[0]).name) == argv[0]
        self.start = [Path(argv[0]).name if on_path else argv[0], *self.given.flags]
        self.start += [word for word in rest if word not in playbooks]
        self.playbooks, self.together = list(playbooks), together

    @cached_property
    def _extra(self) -> list[tuple[str, str]]:
        """Each argument for -e, after the name of its variable. A file has none."""
        found = []
        for text in self.given.extra_vars:
            variables = None if text.startswith("@") else _variables(text)
            if variables is None:
                found.append(("", text if text.startswith("@") else _saved(text)))
                continue
            hidden = {name: value for name, value in variables.items() if not may_be_shown(name, value)}
            found += [(name, _assignment(name, value)) for name, value in variables.items() if name not in hidden]
            found += [("", _saved(json.dumps(hidden)))] if hidden else []
        return found

    def _playbook(self, name: str) -> str:
        path = ROOT / "playbooks" / f"{name}.yml"
        in_checkout = Path.cwd() == ROOT and not any(word.startswith("gpufleet.metax.") for word in self.playbooks)
        return str(path.relative_to(ROOT)) if in_checkout else f"gpufleet.metax.{name}"

    def _limit(self, step: NextStep, nodes: Sequence[str]) -> list[str]:
        if step.nodes:
            names = list(step.nodes)
        elif (self.together and not step.playbook) or len(nodes) > MOST_NAMES:
            names = [self.given.limit, *step.helpers] if self.given.limit else []
        else:
            names = [*nodes, *step.helpers]
        return ["--limit", ",".join(names)] if names else []

    def _selection(self, state: State) -> list[str]:
        words = [word for tags in self.given.tags for word in ("--tags", tags)]
        words += [word for tags in self.given.skip_tags for word in ("--skip-tags", tags)]
        return words + ["--check"] * (self.given.check and state is not State.PLANNED)

    def spell(self, step: NextStep | None, state: State, nodes: Sequence[str]) -> str:
        if step is None or step.command:
            return str(step or "")
        dropped = {*dict(step.variables), *(CONSENTS if step.playbook else ())}
        extra = [text for name, text in self._extra if name not in dropped]
        extra += [_assignment(*pair) for pair in step.variables]
        work = [self._playbook(step.playbook)] if step.playbook else [*self.playbooks, *self._selection(state)]
        words = [*self.start, *work, *self._limit(step, nodes), *(word for text in extra for word in ("-e", text))]
        return f"{step.when}: " * bool(step.when) + shlex.join(words)
