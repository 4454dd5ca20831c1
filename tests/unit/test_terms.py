"""A release is an image with a container's settings. The driver, MACA and the collection have versions."""

import ast
import re

import pytest

from plugins.plugin_utils._core._settings import ROOT

PAGES = ["*.md", "docs/*.md", "roles/*/README.md", "examples/*.yml", "inventories/example/**/*.yml", "monitoring/*"]
PAGES += ["plugins/plugin_utils/_report/data/*"]
VERSIONED = r"(?:driver|MACA|Docker|ms-swift|kernel|module|collection|gpufleet\.metax)"
MISUSE = re.compile(
    rf"\b{VERSIONED}(?:'s)? releases?\b|\breleases? of (?:the |this )?{VERSIONED}\b(?!'s)"
    r"|\brelease images?\b|\breleases? v?\d+\.\d",
    re.IGNORECASE,
)


def misuses(text):
    """A phrase may be wrapped, or have a word in backticks."""
    return MISUSE.findall(" ".join(text.replace("`", "").split()))


def messages(source):
    """Each text of a program, except its docstrings."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
    return [text for text in texts if isinstance(text, str)]


@pytest.mark.parametrize(
    ("text", "is_wrong"),
    [
        ("Another driver\nrelease", True),
        ("the image's MACA release", True),
        ("MetaX's release images", True),
        ("Release `0.1.0` kept no record", True),
        ("No release of the driver is named", True),
        ("switch swift to release 3f2a9c", False),
        ("the release of the collection's container", False),
        ("Set docker_host_repository_release", False),
    ],
)
def test_what_counts_as_a_misuse(text, is_wrong):
    assert bool(misuses(text)) is is_wrong


def test_no_message_calls_a_version_a_release():
    found = {path: messages(path.read_text()) for path in ROOT.glob("plugins/**/*.py")}
    assert any("was rolled back" in text for texts in found.values() for text in texts)
    assert [(path.name, words) for path, texts in found.items() for text in texts for words in misuses(text)] == []


@pytest.mark.parametrize("pattern", PAGES)
def test_no_page_calls_a_version_a_release(pattern):
    paths = sorted(ROOT.glob(pattern))
    assert paths
    assert [(str(path.relative_to(ROOT)), words) for path in paths for words in misuses(path.read_text())] == []
