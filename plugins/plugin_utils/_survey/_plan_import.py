"""What import_container.yml prints: the inventory for a hand-made container, and what that leaves out."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

import yaml

from ...module_utils._base._errors import Refusal
from .._core._answers import Node, Probes
from .._core._outcome import State
from .._core._plan import Plan
from .._core._run import Run
from .._core._safety import container_name
from .._core._settings import CONTAINER, CONTAINERS, OPTIONS, Variables, convert
from .._definition._spec import ContainerSpec
from ._equivalent import SECRET, Equivalent

# An entry inherits these from the host unless it says otherwise.
NOT_INHERITED = ("command", "ready_url", "nofile", "extra_volumes", "services")
# These are printed even where they have their defaults.
ALWAYS_SHOWN = ("image_ref", "gpus", "volumes")
JINJA = re.compile(r"\{[{%#]")


class Template(str):
    """Text that Ansible is meant to evaluate."""


def _represent(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    """A stranger's text must not be taken for a template, nor 0000:12:00.0 for a number."""
    unsafe = not isinstance(text, Template) and JINJA.search(text)
    style = None if re.fullmatch(r"[A-Za-z_/][\w./=-]*", text) else '"'
    return dumper.represent_scalar("!unsafe" if unsafe else "tag:yaml.org,2002:str", str(text), style)


class Dumper(yaml.SafeDumper):
    pass


Dumper.add_multi_representer(str, _represent)
Dumper.add_representer(str, _represent)


@dataclass(frozen=True)
class Settings:
    name: str
    # The keys whose variables the host sets, and which the entry must therefore overrule.
    inherited: list[str]

    @classmethod
    def read(cls, given: Variables) -> Settings:
        own = {name: given.look_up(name) for name in OPTIONS if name.startswith("swift_container_")}
        inherited = [name for name, value in own.items() if value not in (None, OPTIONS[name].get("default"))]
        name = container_name(Variables.of({CONTAINER: own[CONTAINER]}))
        return cls(name, [variable.removeprefix("swift_container_") for variable in inherited])


def probes(settings: Settings, run: Run) -> Probes:
    return {"gpus": {}, "by_hand": {"name": settings.name}}


def _with_variables(value: object, name: str, withheld: list[str]) -> object:
    """Puts a variable in the place of each secret, and lists it in `withheld`."""
    if isinstance(value, Mapping):
        return {key: _with_variables(item, key, withheld) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_variables(item, name, withheld) for item in value]
    if not isinstance(value, str) or SECRET not in value:
        return value
    variable = "vault_" + re.sub(r"\W", "_", name.lower())
    withheld.append(variable if variable not in withheld else f"{variable}_{len(withheld) + 1}")
    # Text with several secrets, or with braces of its own, goes into the variable whole.
    whole = value.count(SECRET) > 1 or JINJA.search(value)
    return Template((SECRET if whole else value).replace(SECRET, f"{{{{ {withheld[-1]} }}}}"))


def _needed(settings: Settings, entry: Mapping[str, object]) -> dict[str, object]:
    def differs(key: str) -> bool:
        return key in (*ALWAYS_SHOWN, *settings.inherited) or entry[key] != convert(f"swift_container_{key}", None)

    unset = {key: None for key in NOT_INHERITED if key in settings.inherited and key not in entry}
    return {key: value for key, value in entry.items() if differs(key)} | unset


def _objections(name: str, entry: Mapping[str, object]) -> list[str]:
    try:
        Variables.of({CONTAINERS: {name: entry}}).read(ContainerSpec)
    except Refusal as refusal:
        return [f"not expressed, so site.yml will refuse it: {refusal}"]
    return []


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    name, found, result = settings.name, node["by_hand"], Plan("import")
    if not found:
        raise Refusal(f"There is no container {name}", f"Name one with -e {CONTAINER}=NAME, and its node with --limit.")
    if found["ours"]:
        raise Refusal(f"{name} was made by this collection", f"Name another with -e {CONTAINER}=NAME.")
    equal, withheld = Equivalent(found, node["gpus"]["pci"]), list[str]()
    entry = _needed(settings, equal.entry)
    inventory = {CONTAINERS: {name: _with_variables(entry, name, withheld)}}
    result.tell(State.OK, f"the inventory for {name} is below")
    result.detail(*(f"not expressed: {remark}" for remark in equal.remarks), *_objections(name, entry))
    result.detail(*[f"secrets to define: {', '.join(withheld)}"] * bool(withheld))
    result.detail(*found["files"] or ["it holds no files outside its volumes"])
    result.note("A managed container also has Docker's init, a rotated log and the groups of the GPUs' devices.")
    result.export(inventory=yaml.dump(inventory, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=1 << 20))
    return result
