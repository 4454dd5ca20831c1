"""Runs the command with which each page of the manual opens."""

import pytest

from tests.support.fleet import PROGRAMS, ROOT, paste
from tests.support.manual import DOCS, opening_command

FLEET = ROOT / "molecule/stranger/inventory"
COMMANDS = {page.name: opening_command(page) or "" for page in sorted(DOCS.glob("*.md"))}


@pytest.mark.usefixtures("converged")
@pytest.mark.parametrize("page", [page for page, command in COMMANDS.items() if command.startswith("ansible-")])
def test_a_page_opens_with_a_command_that_works(page, tmp_path):
    commands = COMMANDS[page].replace("~/fleet", str(FLEET))
    assert paste(f"set -e; PATH={PROGRAMS}:$PATH; cd {tmp_path}\n{commands}").code == 0
