"""Brings the lab's nodes to the state that a test needs, whatever ran on them before.

Each node carries the name of its stage. One with another name is replaced by a bare node and prepared afresh.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from lab import LabError, lifecycle
from lab import fleet as lab
from tests.support import fleet

MARK = "/var/lib/lab-stage"
SNAPSHOT = Path(__file__).with_name("snapshot.sh").read_text()
READ_MARK = f"cat {MARK} 2>/dev/null || [ -e /var/lib/metax-fleet ] || [ -e /opt/mxdriver ] || echo bare"


def _on_each(names, script, *args):
    """Through the lab's engine, since a test may have left a node without SSH. One that is off answers nothing."""

    def answer(name):
        try:
            machine = lab.container_of(name)
        except LabError:
            return ""
        if machine.status != "running":
            return ""
        code, output = machine.exec_run(["timeout", "300", "sh", "-c", script, "-", *args])
        assert code == 0, output.decode()
        return output.decode().strip().rpartition("\n")[2]

    with ThreadPoolExecutor() as pool:
        return dict(zip(names, pool.map(answer, names), strict=True))


def _mark(names, stage):
    _on_each(names, f'echo "$1" >{MARK}', stage)


def _not_at(stage, names):
    return [name for name, found in _on_each(names, READ_MARK).items() if found != stage]


def _all(names):
    return list(names or fleet.nodes())


def enter(inventory):
    """Makes this inventory's lab the running one."""
    fleet.use(inventory)
    nodes = list(fleet.nodes().values())
    if not lifecycle.is_up(nodes):
        lifecycle.up(nodes)
    # A test that was interrupted may have left the mirror off.
    lab.container_of("mirror").start()


def spoil(*names):
    """These nodes, or all, are replaced before another test uses them."""
    _mark(_all(names), "spoilt")


def bare(*names):
    """These nodes, or all, as they were before any playbook. They count as spoilt from here on."""
    _make_bare(_all(names))
    spoil(*names)


def _make_bare(names):
    used = [fleet.nodes()[name] for name in _not_at("bare", names)]
    if len(used) == len(fleet.nodes()):
        lifecycle.up(used)
    elif used:
        lifecycle.renew(used)


def left_bare():
    """All nodes bare, for tests that prove that they stay so."""
    _make_bare(_all([]))


@contextmanager
def at_risk(*names):
    """For a test that changes a host and mends it again: the host counts as spoilt unless the test gets to its end."""
    before = _on_each(_all(names), READ_MARK)
    spoil(*names)
    yield
    for name, stage in before.items():
        _mark([name], stage)


def reach(stage, prepare, *names, together=False):
    """Calls `prepare` with those of the nodes that are not at the stage, once they are bare, and returns them.

    With `together`, the nodes depend on each other, so that all are prepared afresh if one has to be.
    """
    behind = _not_at(stage, _all(names))
    if behind:
        behind = _all(names) if together else behind
        bare(*behind)
        prepare(behind)
        _mark(behind, stage)
    return behind


def _site(names, *args):
    assert fleet.run(f"--limit={','.join(names)}", *args).code == 0


def converged(*names, prepare=_site, together=False):
    """The nodes as `prepare` left them, with no container, image, state or fault of an earlier test."""

    def prepare_and_save(behind):
        prepare(behind)
        _on_each(behind, SNAPSHOT, "save")

    names = _all(names)
    behind = _not_at("converged", names)
    verdicts = _on_each([name for name in names if name not in behind], SNAPSHOT, "restore")
    _mark([name for name, verdict in verdicts.items() if verdict == "lost"], "spoilt")
    renewed = reach("converged", prepare_and_save, *names, together=together)
    if emptied := [name for name, verdict in verdicts.items() if verdict == "relaunch" and name not in renewed]:
        with at_risk(*emptied):
            _site(emptied, "--tags=container")
            _on_each(emptied, SNAPSHOT, "save")
