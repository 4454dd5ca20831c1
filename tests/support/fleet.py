"""What the Molecule scenarios use to drive the lab as an operator would."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import testinfra

from lab import MIRROR_ADDRESS, SSH_KEY, fleet
from lab.waiting import wait_for
from tests.support import playbooks_run

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(sys.executable).parent
_inventory = ROOT / "inventories/lab"
_spawned = []


def use(inventory):
    """Chooses the inventory for all that follows."""
    global _inventory
    _inventory = inventory


@cache
def _nodes_of(inventory):
    return {item.name: item for item in fleet.read_nodes(inventory)}


def nodes():
    return _nodes_of(_inventory)


def node(name):
    """A testinfra host that runs commands as root, over SSH."""
    return testinfra.get_host(
        f"ssh://ops@{nodes()[name].address}",
        ssh_identity_file=str(SSH_KEY),
        ssh_extra_args=" ".join(fleet.SSH_OPTIONS),
        sudo=True,
    )


def sh(name, command):
    return node(name).check_output("sh -c %s", command)


def inspect(name, thing):
    return json.loads(sh(name, f"docker inspect {thing}"))[0]


def from_mirror(path):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return direct.open(f"http://{MIRROR_ADDRESS}/{path}", timeout=30).read()


@dataclass
class Row:
    state: str
    text: str
    next: str


def _unwrapped(table):
    """Many names take several lines, and each but the last ends in a comma."""
    lines, head = [], None
    for line in table.strip().splitlines():
        names, _, rest = line.partition("  ")
        if head is not None:
            lines[head] = lines[head].replace(",  ", f", {names}  ", 1)
        lines.append(line if head is None else f" {rest}")
        head = (len(lines) - 1 if head is None else head) if names.endswith(",") else None
    return "\n".join(lines)


def _rows(table):
    """A table as the operator sees it. A row's `text` is its reason with the next command."""
    rows = {}
    for block in re.split(r"\n(?=\S)", _unwrapped(table)):
        first, *more = block.splitlines()
        names, state, reason, next_step = re.split(r"  +", first, maxsplit=3)
        text = " ".join([reason, *map(str.strip, more), "->", next_step])
        rows |= {name: Row(state, text, next_step) for name in names.split(", ")}
    return rows


@dataclass
class Outcome:
    code: int
    output: str
    seconds: float

    @property
    def tables(self):
        after = r"Note |Skew |Package |The images |There is no second |Wrote |Told |\[WARN|ok: "
        found = re.findall(rf"^NODE +STATE.*\n((?:(?!{after}).+\n)*)", self.output, re.MULTILINE)
        assert found, self.output
        return [_rows(table) for table in found]

    @property
    def rows(self):
        return self.tables[-1]

    @property
    def states(self):
        return {name: row.state for name, row in self.rows.items()}

    @property
    def inventory(self):
        """What import_container.yml has printed for one node."""
        return "".join(re.findall(r"^# host_vars/.*\n((?:.+\n)+)", self.output, re.MULTILINE))

    @property
    def calls(self):
        """Needs -vvv."""
        return len(re.findall(r"^Using module file", self.output, re.MULTILINE))

    @property
    def changes(self):
        return sum(map(int, re.findall(r" changed=(\d+)", self.output)))


def _spawn(command, folder=ROOT, collections=None, more=None):
    """With the folder's own settings, not Molecule's. The output goes to the file `log`."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("ANSIBLE_")}
    environment |= {"ANSIBLE_NOCOLOR": "1"} | ({"ANSIBLE_COLLECTIONS_PATH": str(collections)} if collections else {})
    environment |= more or {}
    log = tempfile.NamedTemporaryFile("w+")  # noqa: SIM115
    process = subprocess.Popen(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
    )
    process.log, process.started, process.playbook = log, time.monotonic(), None
    _spawned.append(process)
    return process


def start(
    *args,
    playbook="site.yml",
    programs=PROGRAMS,
    inventory=None,
    installed=None,
    tree=None,
    environment=None,
    **variables,
):
    """Starts a playbook of this checkout.

    In its place, `installed` is a folder of collections to use and to work in, and `tree` another release's checkout.
    """
    command = [programs / "ansible-playbook", "-i", inventory or _inventory, playbook, *args]
    command += ["-e", json.dumps(variables)]
    if installed or tree:
        return _spawn(command, installed or tree, installed or tree.parents[2])
    process = _spawn(command, more=environment)
    process.playbook = None if "--check" in args else playbook
    return process


def paste(line):
    """Runs a line in a shell, from the folder in which `start` works."""
    return finish(_spawn(["sh", "-c", line]))


def output_of(process):
    return Path(process.log.name).read_text()


def _with_descendants(pid):
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            parents[int(stat.parent.name)] = int(stat.read_text().rpartition(")")[2].split()[1])
    family = [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return family


def kill(process):
    """Ansible's workers are in sessions of their own, so ending its process group would leave them."""
    process.send_signal(signal.SIGSTOP)
    for member in _with_descendants(process.pid):
        with suppress(ProcessLookupError):
            os.kill(member, signal.SIGKILL)
    process.wait(30)


def kill_what_is_left():
    while _spawned:
        process = _spawned.pop()
        if process.poll() is None:
            kill(process)
            print(output_of(process))


def finish(process, quiet=False):
    try:
        code = process.wait(3000)
    finally:
        process.kill()
        if not quiet:
            print(output_of(process))
    if code == 0 and process.playbook:
        playbooks_run.note(process.playbook)
    return Outcome(code, output_of(process), time.monotonic() - process.started)


def run(*args, **variables):
    return finish(start(*args, **variables))


def play(name, *args, **variables):
    return run(*args, playbook=f"playbooks/{name}.yml", **variables)


@contextmanager
def faults(name, *active):
    fleet.set_faults(name, list(active))
    try:
        yield
    finally:
        fleet.set_faults(name, [])


@dataclass
class Job:
    node: str
    pid: int

    def identity(self):
        """The PID's start time, or nothing once it is gone."""
        return sh(self.node, f"awk '$3 != \"Z\" {{print $22}}' /proc/{self.pid}/stat 2>/dev/null || true")


@contextmanager
def job(name, container=None, device="/dev/mxcd"):
    """A long job on the node or in a container. It must still be the same process when the block ends."""
    hold = f"os.open({device!r}, os.O_PATH); " if device else ""
    program = shlex.quote(f"import os, time; {hold}open('/dev/shm/job-ready', 'w'); time.sleep(3000)")
    launcher = f"docker exec -d {container} python3" if container else "setsid -f python3"
    sh(name, f"rm -f /dev/shm/job-ready; {launcher} -c {program} lab-job </dev/null >/dev/null 2>&1")
    wait_for("the job", lambda: node(name).file("/dev/shm/job-ready").exists, 30)
    running = Job(name, int(sh(name, "pgrep -f '^python3 -c .* lab-job$'")))
    before = running.identity()
    try:
        yield running
        assert before
        assert running.identity() == before, "the job did not survive"
    finally:
        sh(name, f"kill {running.pid} || true")
