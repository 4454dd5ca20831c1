"""Writes what follows from the roles' argument specs: docs/variables.md, and each role's defaults and variables."""

import json
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

import yaml

from scripts import alerts

ROOT = Path(__file__).resolve().parents[1]
# In a role's README, all from this heading on is written here.
HEADING = "## Variables"
NOTICE = "`make docs` writes this table from [the argument spec](meta/argument_specs.yml)."
OPENING = """# Variables

Look up any variable here, with its default. Set variables in your inventory's `group_vars` or `host_vars`, or for one
run with `-e`. This command shows the variables of one role in a terminal:

```sh
ansible-doc -t role gpufleet.metax.swift_container
```

`make docs` writes this page from the roles' argument specs."""
LINE_LENGTH = 120

Options = dict[str, dict[str, Any]]


def _choices(option: dict[str, Any]) -> str:
    """After an empty text, a spec lists only other spellings."""
    shown = [f"`{word}`" for word in takewhile(bool, option.get("choices", []))]
    return f" Choices: {', '.join(shown)}." if shown else ""


def table(options: Options) -> Iterator[str]:
    yield from ("| Variable | Default | Meaning |", "|---|---|---|")
    for name, option in options.items():
        default = f"`{json.dumps(option['default'])}`" if "default" in option else "unset"
        yield f"| `{name}` | {default} | {option['description']}{_choices(option)} |"


def _yaml(value: object) -> str:
    """On one line, with quotes only where they are needed."""
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(key)}: {_yaml(item)}" for key, item in value.items()) + "}"
    plain = yaml.safe_dump([value], default_flow_style=True, width=LINE_LENGTH * 10).strip()[1:-1]
    return json.dumps(value) if plain.startswith("'") else plain


def defaults(role: str, options: Options) -> Iterator[str]:
    yield from ("---", "# `make docs` writes this file from meta/argument_specs.yml.")
    for name, option in options.items():
        exemption = "" if name.startswith(f"{role}_") else "  # noqa: var-naming[no-role-prefix]"
        line = f"{name}: {_yaml(option.get('default'))}{exemption}"
        if len(line) > LINE_LENGTH and isinstance(option["default"], list):
            yield from (f"{name}:{exemption}", *(f"  - {_yaml(item)}" for item in option["default"]))
        else:
            yield line


def files() -> dict[Path, str]:
    """What each file has to hold."""
    reference = [OPENING]
    lines = {ROOT / "docs/variables.md": reference}
    for path in sorted(ROOT.glob("roles/*/meta/argument_specs.yml")):
        role, spec = path.parents[1], yaml.safe_load(path.read_text(encoding="utf-8"))["argument_specs"]["main"]
        introduction = (role / "README.md").read_text(encoding="utf-8").partition(HEADING)[0].rstrip()
        reference += ["", f"## {role.name}", "", f"{spec['short_description']}.", "", *table(spec["options"])]
        lines[role / "README.md"] = [introduction, "", HEADING, "", NOTICE, "", *table(spec["options"])]
        lines[role / "defaults/main.yml"] = list(defaults(role.name, spec["options"]))
    return {path: "\n".join(content) + "\n" for path, content in lines.items()}


if __name__ == "__main__":
    for target, text in (files() | alerts.files()).items():
        target.write_text(text, encoding="utf-8")
