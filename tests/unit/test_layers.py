"""The shape of the code, as docs/architecture.md shows it."""

import ast
import re
from collections import Counter
from importlib.util import resolve_name
from pathlib import Path

import pytest

PLUGINS = Path(__file__).resolve().parents[2] / "plugins"
# From the lowest layer up. Packages on one layer do not know each other.
LAYERS = {
    "module_utils": [
        "_base",
        "_docker _gpu _packages _run _service _transfer",
        "_safety _support",
        "_image _monitor _workspace",
        "_assets _container _offline",
        "_accept _driver _job",
        "_survey",
        "_agent",
    ],
    "plugin_utils": [
        "_core",
        "_assets _report _health _image _transfer",
        "_definition _rollout _watch",
        "_container",
        "_host _job",
        "_accept _healing _offline",
        "_survey",
    ],
}
RANKS = {
    (side, package): rank for side in LAYERS for rank, layer in enumerate(LAYERS[side]) for package in layer.split()
}
FILES = sorted(path.relative_to(PLUGINS) for side in LAYERS for path in (PLUGINS / side).rglob("*.py"))


def packages_imported(source, package):
    """Also those that are imported inside a function."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = resolve_name("." * node.level + (node.module or ""), f"plugins.{package}")
            yield from (tuple(f"{module}.{item.name}".split(".")[1:3]) for item in node.names)


def names_in(tree):
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def may_import(own, other):
    if own[0] != other[0]:
        return other[0] == "module_utils"
    return own == other or RANKS[other] < RANKS[own]


@pytest.mark.parametrize("path", FILES, ids=str)
def test_a_package_imports_only_from_lower_layers(path):
    own = path.parts[:2]
    assert own in RANKS, "give the package a layer here and in docs/architecture.md"
    imported = packages_imported((PLUGINS / path).read_text(), ".".join(path.parent.parts))
    assert [other for other in imported if not may_import(own, other)] == []


@pytest.mark.parametrize(
    "line",
    [
        "from .._safety import _gate",
        "def f():\n from .._gpu._smi import read",
        "from ...plugin_utils._core import x",
    ],
)
def test_an_import_upwards_sideways_or_from_the_controller_is_caught(line):
    (other,) = packages_imported(line, "module_utils._docker")
    assert not may_import(("module_utils", "_docker"), other)


def test_no_folder_has_more_than_14_files():
    assert {folder: count for folder, count in Counter(path.parent for path in FILES).items() if count > 14} == {}


def test_at_most_a_quarter_of_the_signatures_mention_any_or_an_alias_that_holds_it():
    trees = [ast.parse((PLUGINS / path).read_text()) for path in FILES]
    assigned = [node for tree in trees for node in tree.body if isinstance(node, ast.Assign)]
    loose = {"Any", *(ast.unparse(node.targets[0]) for node in assigned if "Any" in names_in(node.value))}
    functions = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    mentions = [bool(loose & (names_in(item.args) | names_in(item.returns))) for item in functions]
    assert 0 < sum(mentions) / len(mentions) <= 0.25


def test_the_manual_shows_these_layers():
    rows = re.findall(r"^\| (\d) \| (.*?) \|", (PLUGINS.parent / "docs/architecture.md").read_text(), re.MULTILINE)
    shown = [(int(rank), set(re.findall(r"\w+", names))) for rank, names in rows]
    assert shown == [(rank, set(layer.split())) for side in LAYERS for rank, layer in [*enumerate(LAYERS[side])][::-1]]
