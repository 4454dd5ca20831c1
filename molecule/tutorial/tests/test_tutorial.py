"""Pastes each block of docs/tutorial.md into a shell, and looks for the output that the page shows."""

import re

import pytest

from tests.support import installed, stages
from tests.support.fleet import paste
from tests.support.manual import DOCS, blocks


def shows(output, line):
    pattern = ".*".join(re.escape(" ".join(part.split())) for part in line.split("..."))
    # A row's further lines are indented, and what the page shows may be in any of them.
    rows = [" ".join(row.split()) for row in re.split(r"\n(?=\S)", output)]
    return any(re.match(pattern, row) for row in rows)


def ansible_outside_the_checkout(source, core, scratch):
    """A folder with an ansible-playbook that knows only the installed collection."""
    program = scratch / "bin/ansible-playbook"
    program.parent.mkdir()
    program.write_text(
        f"#!/bin/sh\nexport ANSIBLE_COLLECTIONS_PATH={installed.install(source, scratch)}\n"
        f'PATH={installed.controller(core)}:$PATH exec ansible-playbook "$@"\n'
    )
    program.chmod(0o755)
    return program.parent


@pytest.mark.parametrize(
    ("source", "core"),
    [(None, None), (installed.tarball, "oldest"), (installed.git, "newest")],
    ids=["checkout", "tarball", "git"],
)
def test_the_tutorial(source, core, tmp_path):
    shell, output = tmp_path / "shell", ""
    shell.touch()
    own_ansible = f"PATH={ansible_outside_the_checkout(source, core, tmp_path)}:$PATH" if source else ""
    try:
        for language, text in blocks(DOCS / "tutorial.md"):
            if language == "text":
                assert [line for line in text.splitlines() if not shows(output, line)] == []
                continue
            commands = text.replace("~/tutorial", f"{tmp_path}/tutorial")
            outcome = paste(f'set -e; . {shell}\n{own_ansible}\n{commands}{{ export -p; echo "cd $PWD"; }} >{shell}')
            assert (outcome.code, "DEPRECATION" in outcome.output) == (0, False), text
            output = outcome.output
            assert len(output.splitlines()) < 100, text
    finally:
        stages.spoil()
