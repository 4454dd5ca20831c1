"""What 0.1.0 offered is still offered. Additions and relaxations are welcome."""

import json

import pytest
import yaml

from tests.releases import offer
from tests.releases.checkout import PINS, ROOT


def pinned(name):
    return json.loads((PINS / f"{name}.json").read_text(encoding="utf-8"))


COMMANDS, VARIABLES, MODULES, FILTERS = map(pinned, ("commands", "variables", "modules", "filters"))


@pytest.fixture(scope="module")
def collections(tmp_path_factory):
    folder = tmp_path_factory.mktemp("collections")
    (folder / "ansible_collections/gpufleet").mkdir(parents=True)
    (folder / "ansible_collections/gpufleet/metax").symlink_to(ROOT)
    return folder


@pytest.fixture(scope="module")
def variables(collections):
    return offer.variables(collections, VARIABLES)


@pytest.fixture(scope="module")
def modules(collections):
    return offer.modules(collections, MODULES)


@pytest.fixture(scope="module")
def filter_results(collections):
    return offer.filter_results(collections, FILTERS)


def breaches(old, new, new_choices=False):
    """The ways in which a call that suited the old options could fail, or mean something else, under the new."""
    for name, was in old.items():
        now = new.get(name)
        if now is None:
            yield f"{name} is gone"
            continue
        for key in ("type", "elements"):
            if now.get(key) not in (was.get(key), "raw"):
                yield f"{name} has another {key}"
        if now.get("default") != was.get("default") and not was.get("required"):
            yield f"{name} has another default"
        if now.get("required") and not was.get("required"):
            yield f"{name} has become required"
        if "choices" in now and not (set(was["choices"]) <= set(now["choices"]) if "choices" in was else new_choices):
            yield f"{name} has fewer choices"
        if not set(was.get("aliases", [])) <= set(now.get("aliases", [])):
            yield f"{name} has lost an alias"
    for name in new.keys() - old.keys():
        parent = name.rpartition(".")[0]
        if new[name].get("required") and (not parent or parent in old):
            yield f"{name} is new and required"


def cut_to(old, new):
    """`new` without the keys that its mappings have gained."""
    if isinstance(old, dict) and isinstance(new, dict) and old:
        return {key: cut_to(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(cut_to, old, new))
    return new


def test_every_playbook_and_make_target():
    assert set(COMMANDS["playbooks"]) - set(offer.playbooks(ROOT)) == set()
    assert set(COMMANDS["make_targets"]) - set(offer.make_targets(ROOT)) == set()
    assert (ROOT / "site.yml").is_file()


@pytest.mark.parametrize("role", VARIABLES)
def test_a_role_keeps_its_variables(variables, role):
    """The planners of 0.1.0 refused other words than a variable's choices, so a spec may list them."""
    assert (ROOT / "roles" / role / "tasks/main.yml").is_file()
    assert list(breaches(VARIABLES[role], variables[role], new_choices=True)) == []


@pytest.mark.parametrize("role", VARIABLES)
def test_a_role_keeps_its_defaults(role):
    defaults = yaml.safe_load((ROOT / "roles" / role / "defaults/main.yml").read_text(encoding="utf-8"))
    promised = {name: option.get("default") for name, option in VARIABLES[role].items()}
    assert {name: defaults[name] for name in promised if name in defaults} == promised


@pytest.mark.parametrize("name", MODULES)
def test_a_module_keeps_its_options_and_results(modules, name):
    assert list(breaches(MODULES[name]["options"], modules[name]["options"])) == []
    assert MODULES[name]["results"].items() - modules[name]["results"].items() == set()


@pytest.mark.parametrize("number", range(len(FILTERS)), ids=[sample["filter"] for sample in FILTERS])
def test_a_filter_keeps_its_result(filter_results, number):
    assert cut_to(FILTERS[number]["result"], filter_results[number]) == FILTERS[number]["result"]


OPTION = {"type": "str", "default": "a", "choices": ["a", "b"], "aliases": ["old"]}


@pytest.mark.parametrize(
    ("options", "breach"),
    [
        ({}, "x is gone"),
        ({"x": OPTION | {"type": "int"}}, "x has another type"),
        ({"x": OPTION | {"default": "b"}}, "x has another default"),
        ({"x": OPTION | {"required": True}}, "x has become required"),
        ({"x": OPTION | {"choices": ["a"]}}, "x has fewer choices"),
        ({"x": OPTION | {"aliases": []}}, "x has lost an alias"),
        ({"x": OPTION, "x.y": {"required": True}}, "x.y is new and required"),
    ],
)
def test_each_kind_of_breach_is_noticed(options, breach):
    assert list(breaches({"x": OPTION}, options)) == [breach]
