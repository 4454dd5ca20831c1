"""Prints docs/variables.md."""

import json
from pathlib import Path

import yaml

ROLES = Path(__file__).resolve().parents[1] / "roles"


def reference() -> str:
    lines = ["# Variables", "", "`make docs` writes this page from the roles' argument specs."]
    for path in sorted(ROLES.glob("*/meta/argument_specs.yml")):
        spec = yaml.safe_load(path.read_text(encoding="utf-8"))["argument_specs"]["main"]
        lines += ["", f"## {path.parents[1].name}", "", f"{spec['short_description']}.", ""]
        lines += ["| Variable | Default | Meaning |", "|---|---|---|"]
        for name, option in spec["options"].items():
            default = f"`{json.dumps(option['default'])}`" if "default" in option else "unset"
            lines.append(f"| `{name}` | {default} | {option['description']} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
