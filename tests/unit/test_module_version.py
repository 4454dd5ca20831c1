"""A kernel module that has no version in sysfs, or none at all."""

import pytest

from plugins.module_utils._base._process import Completed
from plugins.module_utils._driver import _driver_release, _driver_store
from plugins.module_utils._gpu import _hardware, _smi, _smi_runner
from tests.support import plans
from tests.support.memory_node import MemoryNode
from tests.support.modules import asker, codes, health_of, host_of, program
from tests.support.reports import host, server_with

NEITHER = "neither sysfs nor mx-smi gives the loaded module's version"


class QuietNode(MemoryNode):
    """Only the sources that are named in `tell` give the module's version."""

    def __init__(self, folder, patch, *tell):
        self.tell, self.asked, attribute = tell, 0, _hardware._attribute
        super().__init__(folder, patch)
        patch.setattr(_smi, "read", self._read)
        if "sysfs" not in tell:
            patch.setattr(_hardware, "_attribute", lambda path: "" if path.name == "version" else attribute(path))
        _driver_release.record("3.8.0", _hardware.kernel_module(ask_smi=False))

    def _read(self, *_args, **_options):
        server = server_with()
        server.driver_version, self.asked = self.loaded if "mx-smi" in self.tell else "N/A", self.asked + 1
        return _smi.collect(asker(server), details=False)

    def _obey(self, argv, env):
        return Completed(0) if argv[0] == "modinfo" and "modinfo" not in self.tell else super()._obey(argv, env)

    def plan(self, name, **variables):
        answer = self.probe("driver", timeout=0, parameters=[]) | {"smi_answers": True}
        return plans.plan(name, host(driver=answer), **variables)


@pytest.fixture
def quiet(tmp_path, monkeypatch):
    return lambda *tell: QuietNode(tmp_path, monkeypatch, *tell)


@pytest.mark.parametrize(
    ("tell", "said"),
    [
        (["modinfo", "mx-smi"], "runs as module 3.10.14, verified"),
        (["modinfo"], f"runs, verified; {NEITHER}, so health and the container's test decided"),
        (["mx-smi"], "runs as module 3.10.14, verified; the installed module has no version, so health and"),
        ([], f"runs, verified; {NEITHER}"),
    ],
)
def test_a_change_passes_and_is_then_no_longer_pending(quiet, tell, said):
    node = quiet(*tell)
    node.converge()
    done = node.change_driver()
    assert (done["outcome"], node.loaded, f"driver 3.9.0 {said}" in done["msg"]) == ("passed", "3.10.14", True), done
    assert node.plan("upgrade", metax_driver_version="3.9.0").work == []
    plan = node.plan("metax_driver", metax_driver_version="3.9.0")
    assert (plan.work, plans.states(plan), len(plans.notes(plan))) == ([], [], int(len(tell) < 2))
    assert "None" not in str([entry.reason for entry in plan.entries if entry.reason])


@pytest.mark.parametrize("broken", ["3.9.0", "old"], ids=["health", "the test on the GPUs"])
def test_without_a_version_a_driver_that_does_not_work_still_fails(quiet, broken):
    node = quiet()
    node.converge()
    node.broken.add(broken)
    assert (node.change_driver()["failed"], node.loaded, _driver_store.current_release()) == (True, "3.9.10", "3.8.0")


def test_without_a_container_the_row_claims_no_test(quiet):
    assert "so health alone decided" in quiet().change_driver()["msg"]


def test_an_old_module_that_only_mx_smi_shows_fails_the_change(quiet):
    node = quiet("modinfo", "mx-smi")
    node.trap = lambda *at: (
        at == ("after", "modprobe") and node.loaded and (_hardware.MODULE / "version").write_text("3.9.10")
    )
    done = node.change_driver()
    assert (done["outcome"], "3.10.14 is installed, but 3.9.10 is loaded" in done["msg"]) == ("reverted", True)


def test_an_installer_that_builds_nothing_is_found_out_by_mx_smi_alone(quiet):
    node = quiet("mx-smi")
    node.trap = lambda *at: at == ("after", "driver.run") and setattr(node, "installed", "3.9.10")
    done = node.change_driver()
    assert (done["outcome"], "module 3.9.10 is still the one that loads" in done["msg"]) == ("reverted", True)


def test_a_pending_reload_is_seen_through_mx_smi_and_mended(quiet):
    node = quiet("modinfo", "mx-smi")
    node.installed, server = "3.10.14", server_with()
    assert plans.states(node.plan("metax_driver")) == ["pending"]
    assert "3.9.10 is loaded, 3.10.14 is installed" in node.plan("upgrade").work[0]
    assert codes(health_of(server, host=host_of(server, module=_hardware.kernel_module()))) == ["driver_reload_pending"]
    assert (node.change_driver(driver={"manager": "apt"})["outcome"], node.loaded) == ("passed", "3.10.14")


def test_health_skips_the_comparison_that_it_cannot_make(quiet):
    quiet()
    health = health_of(server_with(), host=host_of(server_with(), module=_hardware.kernel_module()))
    assert (health["status"], "driver_version" in health["skipped_checks"]) == ("healthy", True)


def test_mx_smi_is_not_asked_where_sysfs_answers(quiet):
    node = quiet("modinfo", "sysfs")
    assert (node.change_driver()["outcome"], node.asked) == ("passed", 0)


def test_an_mx_smi_that_hangs_costs_only_the_timeout(tmp_path, monkeypatch):
    monkeypatch.setattr(_hardware, "MODULE", tmp_path)
    monkeypatch.setattr(_smi_runner, "locate", lambda: program(tmp_path, "sleep 600"))
    module = _hardware.kernel_module(0.3)
    assert (module["loaded"], module["loaded_version"]) == (True, None)


@pytest.mark.parametrize(
    ("installed", "packages", "release"),
    [(True, {}, "3.8.0"), (True, {"metax-driver": "3.9.0.14"}, "3.9.0.14"), (False, {}, None)],
)
def test_the_record_of_a_module_without_a_version_ends_with_a_new_package_or_the_module(
    quiet, installed, packages, release
):
    quiet()
    assert _driver_release.installed({"installed": installed, "installed_version": None}, packages) == release
