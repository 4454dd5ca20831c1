"""Runs the commands of each runbook in the manual, and looks for the lines under each in the table."""

import json
import re
import shlex
import tarfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from lab import fleet
from tests.support import stages
from tests.support.by_hand import UPSTREAM
from tests.support.fleet import finish, inspect, job, play, sh, start
from tests.support.installed import git, install, tarball
from tests.support.manual import DOCS

TEXT = "".join((DOCS / page).read_text() for page in ("runbooks.md", "first-day.md"))
RUNBOOKS = dict(re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", TEXT, re.MULTILINE))
NEW_IMAGE = {"swift_image_pins": {"python": "3.13", "swift": "v4.4.2"}}
# What the text has the reader put into the inventory.
SETTINGS = {
    "Image rollout": NEW_IMAGE,
    "A bad image": NEW_IMAGE,
    "Driver upgrade": {"metax_driver_version": "3.9.0"},
}
# The rollouts that a runbook looks back on.
ROLLOUTS = {"A bad image": [NEW_IMAGE], "A full disk": [{"swift_container_env": {"RELEASE": n}} for n in (1, 2)]}
# The others start from converged nodes.
BARE_NODES = {
    "Day 0 online": ["gpu1", "gpu2"],
    "Day 0 offline": ["gpu2"],
    "Replacing a pre-empted cloud node": ["gpu2"],
}
ADOPTING = "Adopting a hand-made container"
CHANGE_THE_HOST = {"Driver upgrade": "gpu1", ADOPTING: "gpu2"}
JOBS = ExitStack()


def start_by_hand():
    image = inspect("gpu2", "swift")["Config"]["Image"]
    sh("gpu2", f"docker rm -f swift; docker run --name base_image {UPSTREAM} {image} bash")
    sh("gpu2", "docker exec base_image sh -c 'mkdir /root/runs; echo 1 | tee /root/runs/a /root/runs/b'")
    JOBS.enter_context(job("gpu2", "base_image"))


# What happens outside Ansible before a runbook's command of that number.
EVENTS = {
    ("A failed GPU or link", 0): lambda: fleet.set_faults("gpu2", ["link-down"]),
    ("A failed GPU or link", 3): lambda: fleet.set_faults("gpu2", []),
    (ADOPTING, 0): start_by_hand,
    (ADOPTING, 3): JOBS.close,
    ("A hung job", 0): lambda: sh("gpu1", "echo sleep 999 >/srv/swift/output/train.sh"),
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return install(tarball, tmp_path_factory.mktemp("stranger"))


def installed(home, playbook, *args, **variables):
    return finish(start(*args, playbook=playbook, installed=home, **variables))


def test_the_tarball_is_small_and_has_nothing_of_the_lab(tmp_path):
    built = tarball(tmp_path)
    with tarfile.open(built) as archive:
        parts = {part for name in archive.getnames() for part in Path(name).parts}
    assert parts & {"lab", "tests", "molecule", "__pycache__", ".venv"} == set()
    assert built.stat().st_size < 2**20


def test_from_git(tmp_path):
    home = install(git, tmp_path)
    stages.bare("gpu1")
    outcome = installed(home, "gpufleet.metax.site", "--limit=gpu1", "-vv")
    assert (outcome.code, outcome.states) == (0, {"gpu1": "ok"})
    assert f"task path: {home}/" in outcome.output
    assert "No config file found" in outcome.output
    assert "ODD={{ 7 * 7 }} $(id) 'a'\n一" in inspect("gpu1", "swift")["Config"]["Env"]


def set_the_scene(title):
    if title in BARE_NODES:
        stages.bare(*BARE_NODES[title])
        return
    stages.converged()
    for release in ROLLOUTS.get(title, []):
        assert play("rollout", **release).code == 0
    if title in CHANGE_THE_HOST:
        stages.spoil(CHANGE_THE_HOST[title])


@pytest.mark.parametrize("title", [title for title in RUNBOOKS if "$ ansible-playbook" in RUNBOOKS[title]])
def test_runbook(home, title):
    set_the_scene(title)
    settings = SETTINGS.get(title, {})
    steps = re.findall(
        r"^(?:\$ ansible-playbook|(\w+)#) (.*)\n((?:\w+  .*\n)*)", RUNBOOKS[title].replace("\\\n", ""), re.MULTILINE
    )
    for number, (node, command, shown) in enumerate(steps):
        EVENTS.get((title, number), lambda: None)()
        if node:
            sh(node, command)
            continue
        playbook, *args = shlex.split(command, comments=True)
        # The command's own -e comes last, and so wins.
        outcome = installed(home, playbook, "-e", json.dumps(settings), *args)
        assert shown
        for name, state, words in (line.split(maxsplit=2) for line in shown.splitlines()):
            assert outcome.rows[name].state == state, command
            assert [part for part in words.split("...") if part.strip() not in outcome.rows[name].text] == []
        settings = settings or yaml.safe_load(outcome.inventory) or {}
