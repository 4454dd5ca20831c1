"""Reads the commands out of the manual's pages."""

import re

from tests.support.fleet import ROOT

DOCS = ROOT / "docs"


def blocks(page):
    """Each block of code, after its language."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def opening_command(page):
    """The first shell block, if it comes before the page's first section."""
    found = re.search(r"^```sh\n(.*?)^```", page.read_text().partition("\n## ")[0], re.MULTILINE | re.DOTALL)
    return found and found[1]
