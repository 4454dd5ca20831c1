"""Package holds around a .run file that obeys them."""

import errno
from contextlib import nullcontext
from itertools import count

import pytest

from plugins.module_utils._base import _state
from plugins.module_utils._base._process import Completed
from plugins.module_utils._driver import _driver_store
from plugins.module_utils._packages import _installed, _package_holds
from tests.support import plans
from tests.support.memory_node import MemoryNode
from tests.support.reports import host

OURS, THEIRS = {"metax-driver", "mxfw"}, {"kernel-tools"}


class NodeWithPackages(MemoryNode):
    def __init__(self, folder, patch, manager):
        super().__init__(folder, patch)
        self.manager, self.packages, self.selected, self.seen = manager, OURS | THEIRS, set(), []
        self.driver = {"manager": manager, "version": "3.9.0", "names": sorted(OURS), "hold": True}
        patch.setattr(_package_holds, "DNF_CONF", folder / "dnf.conf")
        for module in (_installed, _package_holds):
            patch.setattr(module, "managers", lambda: [manager])
        self.converge()
        self.hold_by_hand(THEIRS)

    @property
    def held(self):
        return set(_package_holds.held())

    def hold_by_hand(self, names):
        self.selected |= names
        _package_holds.DNF_CONF.write_text(f"[main]\nexcludepkgs={' '.join(self.selected)}\n")

    def hold(self):
        _driver_store.hold(_driver_store.Driver(None, {}, [], sorted(OURS), True, {}, self.manager, [], 5, 5))

    def upgrade(self, **changes):
        return self.change_driver(driver=self.driver | changes)

    def _obey(self, argv, env):
        named = set(argv[argv.index("--") + 1 :]) if "--" in argv else set()
        if argv[0] in ("dpkg-query", "rpm"):
            return Completed(0, "".join(f"installed {name} 3.8.0\n" for name in named & self.packages))
        if argv[-1] == "--get-selections":
            states = {name: "hold" if name in self.selected else "install" for name in self.packages}
            return Completed(0, "".join(f"{name}\t{state}\n" for name, state in states.items()))
        if argv[0] == "apt-mark":
            if named - self.packages:
                return Completed(100, "E: Unable to locate package")
            self.selected = self.selected | named if argv[1] == "hold" else self.selected - named
        if argv[0].endswith(".run"):
            self.seen.append(self.held)
            if "metax-driver" in self.held:
                return Completed(100, "E: Held packages were changed")
        return super()._obey(argv, env)


@pytest.fixture(params=["apt", "dnf"])
def node(request, tmp_path, monkeypatch):
    return NodeWithPackages(tmp_path, monkeypatch, request.param)


@pytest.mark.parametrize(("broken", "outcome", "runs"), [(set(), "passed", 1), ({"3.9.0"}, "reverted", 2)])
def test_our_holds_are_off_only_while_the_installer_runs(node, broken, outcome, runs):
    node.hold()
    node.broken = broken
    assert (node.upgrade()["outcome"], node.seen, node.held) == (outcome, [THEIRS] * runs, OURS | THEIRS)


def test_the_holds_of_0_1_0_are_ours_without_a_record(node):
    node.hold_by_hand(OURS)
    assert (node.upgrade()["outcome"], node.seen, node.held) == ("passed", [THEIRS], OURS | THEIRS)


def test_the_sites_hold_on_one_of_the_drivers_packages_stays(node):
    node.hold_by_hand({"mxfw"})
    node.hold()
    assert (node.upgrade()["outcome"], node.seen) == ("passed", [THEIRS | {"mxfw"}])


def test_a_hold_of_the_sites_that_an_installation_drops_comes_back_as_theirs(tmp_path, monkeypatch):
    node = NodeWithPackages(tmp_path, monkeypatch, "apt")
    node.hold_by_hand({"mxfw"})
    node.trap = lambda *at: at == ("after", "driver.run") and node.selected.discard("mxfw")
    assert [node.upgrade(version=version)["outcome"] for version in ("3.9.0", "3.8.0")] == ["passed"] * 2
    assert node.seen == [THEIRS | {"mxfw"}] * 2


def test_with_holding_turned_off_no_unrecorded_hold_is_lifted(node):
    node.hold_by_hand(OURS)
    assert node.upgrade(hold=False)["failed"]
    assert node.seen == [OURS | THEIRS] * 2


def test_with_holding_turned_off_our_earlier_holds_come_back(node):
    node.hold()
    assert (node.upgrade(hold=False)["outcome"], node.seen, node.held) == ("passed", [THEIRS], OURS | THEIRS)


def test_the_holds_come_back_when_the_installer_fails_both_ways(node):
    node.hold()
    node.codes["driver.run"] = 1
    assert (node.upgrade()["outcome"], node.held) == ("failed", OURS | THEIRS)


def test_the_holds_come_back_after_an_error_of_our_own(node, monkeypatch):
    def fail(*_args):
        raise OSError(errno.EIO, "Input/output error")

    node.hold()
    node.trap = lambda *at: at == ("after", "driver.run") and monkeypatch.setattr(_driver_store.shutil, "rmtree", fail)
    assert (node.upgrade()["outcome"], node.held) == ("failed", OURS | THEIRS)


def test_a_package_that_the_installer_removes_fails_nothing(node):
    node.hold()
    node.trap = lambda *at: at == ("after", "driver.run") and node.packages.discard("mxfw")
    assert (node.upgrade()["outcome"], "metax-driver" in node.held) == ("passed", True)


@pytest.mark.parametrize("manager", ["apt", "dnf"])
@pytest.mark.parametrize("hold", [True, False])
def test_a_rerun_restores_the_holds_after_a_kill_at_any_point(manager, hold, tmp_path):
    for point in count():
        with pytest.MonkeyPatch.context() as patch:
            node, points = NodeWithPackages(tmp_path / str(point), patch, manager), count()
            node.hold_by_hand(OURS) if hold else node.hold()
            node.trap = lambda *_, node=node, left=points, at=point: next(left) == at and node.kill()
            if node.upgrade(hold=hold):
                break
            assert node.held >= THEIRS, point
            assert (node.upgrade(hold=hold)["outcome"], node.held) == ("passed", OURS | THEIRS), point
            assert "lifted" not in _state.load(_package_holds.RECORD), point


@pytest.mark.parametrize(("alive", "work"), [(False, ["hold metax-driver, mxfw"]), (True, [])])
def test_site_restores_the_holds_of_a_killed_change_but_not_of_a_running_one(node, alive, work):
    node.hold()
    node.trap = lambda *at: at == ("before", "driver.run") and node.kill()
    node.upgrade()
    with node.locked_by("night shift") if alive else nullcontext():
        answer = node.probe("driver", timeout=0, parameters=[])
    plan = plans.plan("metax_driver", host(driver=answer, packages=dict.fromkeys(OURS, "3.8.0")))
    assert (plan.work, plans.states(plan), set(plan.arguments["setup"].arguments["steps"])) == (
        work,
        ["deferred"],
        {"hold"},
    )


def test_decommissioning_keeps_the_record_with_the_driver(node):
    node.hold()
    assert node.run("prune", everything=True)["outcome"] == "passed"
    assert _state.load(_package_holds.RECORD) == {"placed": sorted(OURS)}
