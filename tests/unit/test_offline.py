"""The offline bundle: its manifest, the file that describes a site, and what a node is held against."""

import json
import os
import subprocess
import sys

import pytest

from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._base._process import Completed
from plugins.module_utils._offline._collecting import Choice, Need, System
from plugins.module_utils._offline._collectors import AptCollector, DnfCollector
from plugins.module_utils._packages import _package_managers
from plugins.module_utils._packages._packages import Package
from plugins.module_utils._transfer import _manifest
from plugins.plugin_utils._core._plan import plain
from plugins.plugin_utils._core._run import Run
from plugins.plugin_utils._core._settings import ROOT, Variables
from plugins.plugin_utils._offline import _contents, _controller, _needs, _opening, _site
from plugins.plugin_utils._offline._filling import Filling
from tests.support import plans
from tests.support.reports import UBUNTU, host
from tests.support.transfer import write

OFFLINE = {"metax_offline_bundle": "/bundle/"}
SYSTEM, KERNEL = "systems/ubuntu-22.04-x86_64", "5.15.0-1"
IMAGE = plans.probes("swift_image")["images"]["references"][0]
ASSET = {"name": "m", "modelscope": "a/b", "revision": "v1"}
NO_REVISIONS = {"runs": {}, "holds": [], "silent": False}


@pytest.fixture
def filling(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    made = Filling(Variables.of({"metax_offline_bundle": str(tmp_path / "bundle")}))
    for part in ("images/a", "images/b"):
        made.add(part, write(made.withdraw(part), {"one": b"1", "two": b"22"}))
    return made


def test_a_damaged_and_a_missing_file_are_named_in_one_message(filling):
    path = filling.folder / "images/a/one"
    before = path.stat()
    path.write_bytes(b"2")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    (filling.folder / "images/a/two").unlink()
    said = _opening.complaint("gpu1", "/b", filling.faults())
    assert said.startswith(
        "In the offline bundle /b on gpu1, images/a/one is damaged, images/a/two is missing. Nothing was"
    )
    filling.discard(filling.faults())
    assert (list(filling.parts), filling.faults(), path.exists()) == (["images/b"], {}, False)


def test_a_file_that_has_not_changed_is_read_only_once(filling, monkeypatch):
    read = []
    monkeypatch.setattr(_manifest, "sha256_of", lambda path, real=_manifest.sha256_of: read.append(path) or real(path))
    first = _manifest.examine(filling.folder, [])
    assert (_manifest.examine(filling.folder, first["stamps"]), first["faults"], len(read)) == (first, {}, 4)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda text: text[:-30], "is damaged"),
        (lambda text: text.replace('"two"', '"too"'), "is damaged"),
        (lambda text: "[]", "is damaged"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "from a newer"),
        (lambda text: _manifest.text_of({"a": {"files": {"../../etc/shadow": [1, "0"]}}}), "cannot be called"),
    ],
)
def test_a_manifest_that_is_not_as_it_was_written_is_refused(filling, change, said):
    path = filling.folder / "manifest.json"
    path.write_text(change(path.read_text()))
    assert said in _manifest.examine(filling.folder, [])["refusal"]


def test_a_folder_of_somebody_elses_or_in_the_collection_is_not_filled(tmp_path):
    write(tmp_path, {"thesis.tex": b""})
    for folder, said in (
        (tmp_path, "holds thesis.tex and no offline bundle"),
        (ROOT / "b", "lies in the collection"),
        ("", "not set"),
    ):
        with pytest.raises(Refusal, match=said):
            Filling(Variables.of({"metax_offline_bundle": str(folder)}))


def test_the_script_installs_nothing_from_a_damaged_bundle_or_for_another_python(filling, tmp_path):
    filling.add(_controller.COLLECTION, write(filling.withdraw(_controller.COLLECTION), {"c.tar.gz": b"c"}))
    wheels = write(filling.withdraw(_controller.WHEELS), {"pip-1.whl": b"p"})
    filling.add(_controller.WHEELS, wheels, controller={"python": "3.99"})
    _controller.add_script(filling)

    def said():
        command = ["sh", filling.folder / "setup.sh", tmp_path / "ansible"]
        done = subprocess.run(
            command, env=os.environ | {"PYTHON": sys.executable}, capture_output=True, text=True, timeout=60
        )
        assert (done.returncode, (tmp_path / "ansible").exists()) == (1, False)
        return done.stderr

    assert said().startswith("The bundle's wheels are for Python 3.99")
    (filling.folder / _controller.WHEELS / "pip-1.whl").write_bytes(b"q")
    assert said().startswith("controller/wheels/pip-1.whl is damaged")
    (filling.folder / _controller.WHEELS / "pip-1.whl").unlink()
    assert said().startswith("controller/wheels/pip-1.whl cannot be read")


def bare(os_release=UBUNTU, **changes):
    nothing = {"driver": dict.fromkeys(("installed", "loaded", "release", "headers")), "gpus": {"devices": []}}
    node = host(os_release, **nothing | {"docker": {"installed": False, "requests": False}} | changes)
    images = dict.fromkeys(plans.probes("swift_image")["images"]["references"])
    return node | {
        "driver_release": None,
        "images": images,
        "revisions": NO_REVISIONS,
        "ties": {},
        "assets": {"held": {}},
    }


def test_the_file_of_a_site_keeps_other_nodes_and_has_one_line_for_those_alike(tmp_path):
    path, other = tmp_path / "new/systems.json", _site.profile_of(bare(system={"kernel": "6"}))
    for name in "abc":
        _site.add(path, name, _site.profile_of(bare()))
    _site.add(path, "b", other)
    assert [kind["hosts"] for kind in json.loads(path.read_text())["nodes"]] == [["a", "c"], ["b"]]
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert _site.Site.load(path).profiles["b"] == other


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}', '{"format": 1, "nodes": [{"hosts": ["a"]}]}'])
def test_another_file_in_its_place_is_refused_and_not_overwritten(tmp_path, text):
    (tmp_path / "file").write_text(text)
    with pytest.raises(Refusal, match=r"is not the file that preflight\.yml writes"):
        _site.add(tmp_path / "file", "a", _site.profile_of(bare()))
    assert (tmp_path / "file").read_text() == text


def needs(node=None, **variables):
    return _needs.of_node(
        Variables.of(OFFLINE | {"_metax_fills_bundle": True} | variables), _site.profile_of(node or bare())
    )


def test_a_node_needs_all_that_site_would_install_on_it_when_bare():
    found = needs(bare(driver={"release": "3.7.0.23", "headers": True}), metax_driver_version="3.8.0")
    (need,) = found["system"]["needs"]
    required = [item["name"] for item in need["packages"] if not item["optional"]]
    assert required == ["dkms", "gcc", "make", "docker-ce", "docker-ce-cli", "containerd.io", "python3-requests"]
    assert (need["packages"][0]["name"], need["driver"], need["installed"]) == (
        f"linux-headers-{KERNEL}",
        "3.8.0",
        "3.7.0.23",
    )
    assert [item["name"] for item in found["system"]["repositories"]] == ["gpufleet-docker", "gpufleet-metax-driver"]
    assert (found["part"], found["system"]["image"], list(found["images"])) == (
        SYSTEM,
        "docker.io/library/ubuntu:22.04",
        [IMAGE],
    )


def test_an_order_builds_the_very_image_that_its_node_wants():
    several = {
        "one": {"image_mode": "full", "image_revision": 1, "gpus": "0"},
        "two": {"image_ref": "r/own:1", "gpus": "1"},
    }
    orders = needs(swift_containers=several, swift_image_packages="trl==0.29.1")["images"]
    built = [plans.settings("swift_image", Run(order=order)).image.reference for order in orders.values()]
    assert (built, built[0][:14], built[1]) == (list(orders), "swift:4.4-full", "r/own:1")


def test_nodes_of_one_system_share_a_part_with_each_kernel():
    nodes = [needs(), needs(), needs(bare(system={"kernel": "6"}) | {"ties": {"a": ["b"]}})]
    (system,) = _needs.of_systems(nodes).values()
    assert ([need["kernel"] for need in system["needs"]], len(system["repositories"])) == ([KERNEL, "6"], 2)
    assert system["ties"] == {"a": ["b"]}


def test_what_cannot_be_bundled_is_refused_with_its_remedy():
    with pytest.raises(Refusal, match="Set metax_offline_system_image"):
        needs(bare({"ID": "openEuler", "VERSION_ID": "22.03"}, system={"manager": "dnf", "managers": ["dnf"]}))
    with pytest.raises(Refusal, match="loses its digest"):
        needs(swift_image_ref="r/own@sha256:00")
    with pytest.raises(Refusal, match="metax_offline_maker of x86_64"):
        _contents.require_architecture([needs()], "aarch64", "laptop")


class Repository(AptCollector):
    """Offers `metax-driver` in four releases, and a compiler that needs a library."""

    def __init__(self):
        self.said = ""

    def versions(self, name):
        return ["3.5.3.11", "3.7.0.23", "3.8.0.10", "3.9.0.14"] if name == "metax-driver" else ["1"] * (name != "gone")

    def pinned(self, name, version):
        return [f"{name}_{version}"]

    def weigh(self, specs):
        return None if "gone" in specs else {f"{name}_": 1 for name in [*specs, *["library"] * ("gcc" in specs)]}


def choose(*names, driver="3.8.0", installed=None, ties=None):
    need = Need(KERNEL, [Package(name, None, "Remedy.", False) for name in names], driver, installed)
    return Choice(Repository(), System("image", "apt", "22", [], [], [need], ties or {}))


def test_the_bundle_gets_the_wanted_driver_the_one_before_and_the_installed_one():
    assert choose().offer["drivers"] == {"3.7.0.23", "3.8.0.10"}
    assert choose(installed="3.5.3.11").offer["drivers"] == {"3.5.3.11", "3.7.0.23", "3.8.0.10"}
    assert choose(driver="3.1.0.1", installed="3.1.0.1").offer["drivers"] == set()
    with pytest.raises(Refusal, match=r"metax-driver 4\.0 is not on offer"):
        choose(driver="4.0")
    with pytest.raises(Refusal, match=r"gone is not on offer\. Remedy"):
        choose("gone")


def test_what_is_tied_to_a_bundled_package_comes_along():
    ties = {"library": ["sibling", "gone", "kernel-core"], "sibling": ["cousin"], "other": ["stranger"]}
    assert set(choose("gcc", driver=None, ties=ties).sizes) == {"gcc_", "library_", "sibling_", "cousin_"}


def test_the_sizes_are_read_from_a_table_of_dnf_whose_long_rows_wrap(monkeypatch):
    table = """ Package        Arch    Version      Repository  Size
========
Installing:
 docker-ce      x86_64  3:28.0-1.el9 docker      20 M
Installing dependencies:
 a-very-long-name
                noarch  1-2          appstream  1.5 k
 tiny           noarch  1-2          appstream   12  

Transaction Summary
"""  # noqa: W291
    monkeypatch.setattr(DnfCollector, "_run", lambda *given: Completed(1, table))
    sizes = {
        "docker-ce-28.0-1.el9.x86_64.rpm": 20 << 20,
        "a-very-long-name-1-2.noarch.rpm": 1536,
        "tiny-1-2.noarch.rpm": 12,
    }
    assert DnfCollector("c", 1, 1).weigh(["docker-ce"]) == sizes


def test_a_second_run_lists_only_what_has_changed():
    sound, offer = (
        {SYSTEM: {"files": {"a.deb": [5, ""]}, "kernels": ["1"], "drivers": []}},
        {"kernels": ["1"], "drivers": []},
    )
    assert _contents.of_system(SYSTEM, {"a.deb": 5}, offer, sound)[1:3] == (False, 0)
    assert _contents.of_system(SYSTEM, {"a.deb": 5, "b.deb": 7}, offer, sound)[1:3] == (True, 7)
    assert _contents.of_system(SYSTEM, {"a.deb": 5}, offer | {"kernels": ["2"]}, sound)[1:3] == (True, 0)


PARTS = {SYSTEM: {"kernels": [KERNEL], "drivers": ["3.8.0.10"]}, _manifest.image_part(IMAGE): {}}


def held_against(node, parts=PARTS, trouble=None, order=(), **variables):
    opened = parts and {"parts": parts, "trouble": trouble}
    run = Run("gpu1", order=dict(order), reported=lambda folder, name: opened if folder == "/bundle" else None)
    return plans.plan("offline", node, run, **OFFLINE | variables)


@pytest.mark.parametrize(
    ("node", "more", "said"),
    [
        (bare(), {"parts": None}, "neither the controller nor a node has a manifest.json"),
        (bare(), {"trouble": "a is damaged"}, "a is damaged"),
        (bare(system={"kernel": "6.8"}), {}, f"gpu1 runs kernel 6.8, and the offline bundle /bundle is for {KERNEL}"),
        (bare(UBUNTU | {"VERSION_ID": "24.04"}), {}, "gpu1 runs ubuntu-24.04-x86_64, and .* are ubuntu-22.04-x86_64"),
        (bare(system={"machine": "aarch64"}), {}, "gpu1 runs ubuntu-22.04-aarch64"),
        (bare(), {"metax_driver_version": "3.9.0"}, "lacks driver 3.9.0"),
        (bare(), {"parts": {SYSTEM: PARTS[SYSTEM]}}, f"lacks the image {IMAGE}"),
        (bare(), {"swift_assets": [ASSET]}, "lacks revision v1 of the asset m"),
        (bare(), {"metax_driver_files": [{"src": "metax-driver-3.8.0.10.run", "sha256": "0" * 64}]}, "lacks driver"),
    ],
)
def test_a_node_that_the_bundle_is_not_for_is_refused(node, more, said):
    assert held_against(bare()).work == []
    with pytest.raises(Refusal, match=said):
        held_against(node, **more)


def test_a_pending_driver_that_the_bundle_lacks_stops_only_its_upgrade():
    node = bare() | {"driver_release": "3.8.0.10"}
    assert held_against(node, metax_driver_version="3.9.0").work == []
    with pytest.raises(Refusal, match=r"lacks driver 3\.9\.0"):
        held_against(node, order={"changes_driver": True}, metax_driver_version="3.9.0")


@pytest.mark.parametrize(
    "variables",
    [
        {},
        {"swift_image_ref": "r.example/own:1"},
        {
            "swift_image_builder": "b",
            "swift_image_registry": "r.example",
            "swift_image_archive_url": "https://s.example",
        },
        {"metax_driver_files": [{"src": "https://s.example/metax-driver-3.8.0.10.run", "sha256": "0" * 64}]},
        {"metax_os_sources": ["deb https://s.example jammy main"]},
    ],
    ids=str,
)
def test_with_a_bundle_no_plan_names_an_address(variables):
    node = bare(files={"/etc/apt/sources.list.d/gpufleet-docker.list": "changed"})
    node["images"] |= dict.fromkeys(("r.example/own:1", f"r.example/{IMAGE}"))
    made = [plans.plan(role, node, **OFFLINE | variables) for role in ("metax_driver", "docker_host", "swift_image")]
    assert "://" not in json.dumps([plain(plan.arguments) for plan in made])
    assert ([plan.arguments["install"].brings for plan in made[:2]], list(made[2].arguments["fetch"])) == (
        [{SYSTEM: _package_managers.OFFLINE_FOLDER}] * 2,
        ["unpack"],
    )


def test_nor_is_a_repository_asked_that_an_earlier_run_has_added(tmp_path, monkeypatch):
    def offered(argv, *more, **options):
        return Completed(0, " ".join(sorted(os.listdir(next(word for word in argv if "Parts=" in word).split("=")[1]))))

    write(tmp_path, {"gpufleet-docker.list": b""})
    monkeypatch.setattr(_package_managers.Apt, "OWN_FILES", f"{tmp_path}/gpufleet-*.list")
    monkeypatch.setattr(_package_managers, "run", offered)
    sources = plans.plan("docker_host", bare(), **OFFLINE).arguments["install"].arguments["sources"]
    seen = [_package_managers.Apt(5, 5, sources=lines).install([]).stdout for lines in (["deb http://m a b"], sources)]
    assert seen == ["gpufleet-docker.list site.list", "site.list"]
