"""first_day.yml: each fact holds, differs and lacks evidence, and the probe reads what the checks need."""

import json
import os
import re
import sqlite3
import tarfile
import time
from contextlib import closing, nullcontext
from unittest import mock

import pytest

from lab.sim import adapters
from lab.sim.faults import server_with
from lab.sim.model import Gpu
from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._base._process import Completed
from plugins.module_utils._docker import _engine
from plugins.module_utils._gpu import _hardware, _rdma, _smi_runner
from plugins.module_utils._packages import _installed
from plugins.module_utils._support import _evidence
from plugins.module_utils._survey import _first_day, _probes
from plugins.plugin_utils._core._outcome import summary
from plugins.plugin_utils._core._run import Run
from plugins.plugin_utils._core._settings import OPTIONS, ROOT
from plugins.plugin_utils._survey._vendor_facts import DIFFERS, FACTS, HOLDS, NOT_CHECKED
from tests.support import plans
from tests.support.modules import asker, program, run_module
from tests.unit.test_inventories import playbook
from tests.unit.test_smi_modules import simulated

CHECKED = [fact.name for fact in FACTS if callable(fact.check)]
PERF, MPIRUN = OPTIONS["metax_accept_perf_paths"]["default"][0], "/opt/maca/ompi/bin/mpirun"
MODULE = {"installed": True, "loaded": True, "installed_version": "3.9.10", "loaded_version": "3.9.10"}
PACKAGES = {"metax-driver": "3.8.0.10-1", "metax-linux": "3.9.10-1", "mxfw": "3.8.0-1", "mxsmt": "3.8.0-1"}
PORT = {"adapter": "mlx5_0", "port": "1", "state": "ACTIVE", "rate_gbps": 200, "link_layer": "Ethernet"}
PORT |= {"beside_gpu": True, "counters": {"link_downed": 0}}
SIGNED = "Signature   : RSA/SHA256, Mon Jan  5 10:00:00 2026, Key ID 0123456789abcdef"
POLICY = """metax-driver:
  Installed: 3.8.0.10
  Candidate: 3.9.0.14
  Version table:
     3.9.0.14 500
        500 http://mirror/r/metax-driver-ubuntu stable/main amd64 Packages
 *** 3.8.0.10 500
{}        100 /var/lib/dpkg/status
     3.7.0.23 500
        500 http://mirror/r/metax-driver-ubuntu stable/main amd64 Packages"""


def smi(*faults, server=None, change=lambda args, text: text):
    runner = nullcontext(asker(server or server_with(*faults), change))
    with mock.patch.object(_evidence, "Runner", return_value=runner):
        return {"smi": _evidence.smi_files(30)}


def reworded(old, new):
    return smi(change=lambda args, text: text.replace(old, new))


def apt(*sources):
    lines = "".join(f"        500 {source} amd64 Packages\n" for source in sources)
    return {"manager": "apt", "about_package": POLICY.format(lines)}


def container(usable=(PERF, MPIRUN), found=(PERF,), **more):
    programs = {"usable": list(usable), "found": list(found)}
    return {"name": "swift", "image": "swift:a", "maca": "3.8.0", "programs": programs} | more


def c588(addresses, name="MetaX C588"):
    server = server_with()
    server.gpus = [Gpu(index, f"0000:{index + 16:02x}:00.0") for index in range(addresses)]
    for gpu in server.gpus:
        gpu.name = name
    return smi(server=server)


def swapped():
    server = server_with()
    server.gpus[0].bus_id, server.gpus[1].bus_id = server.gpus[1].bus_id, server.gpus[0].bus_id
    return smi(server=server)


def without_links():
    lines = r"(?m)^ +\S.*\n"
    return smi(change=lambda args, text: re.sub(lines, "", text) if args[:1] == ("mxlk",) else text)


GPUS = [
    {"bus_id": gpu.bus_id, "nodes": [f"/dev/dri/card{gpu.index + 1}", f"/dev/dri/renderD{gpu.index + 128}"]}
    for gpu in server_with().gpus
]
DEVICES = {path: {"group": 44, "mode": "crw-rw----"} for gpu in GPUS for path in ("/dev/mxcd", *gpu["nodes"])}
SOUND = {
    **{"machine": "x86_64", "pci_vendors": ["0x9999"], "gpus": GPUS, "bound_to": ["metax"], "module": MODULE},
    **{"driver": "3.8.0.10-1", "dkms_sources": ["metax-linux-3.9.10"], "dkms_built": ["metax.ko"], "devices": DEVICES},
    **{"smi_path": "/opt/mxdriver/bin/mx-smi", **smi("two-dies"), "rdma": [PORT], "rdma_failure": None},
    **{"manager": "dnf", "packages": PACKAGES | {"mxml": "3"}, "about_package": "Signature   : (none)"},
    **{"dnf_origin": "http://mirror/r/metax-driver-centos-x86_64/", "containers": [container()]},
    "docker_failure": None,
}
NOTHING = {key: type(value)() for key, value in SOUND.items()} | {"module": dict.fromkeys(MODULE)}
HUNG = {"smi": {"mx-smi/table.txt": "[mx-smi did not answer within 30 s]\n"}}


def verdicts(seen, **variables):
    notes = plans.notes(plans.plan("first_day", {"first_day": seen}, **variables))
    return {name: (kind, text) for kind, name, text in (re.match(r"(.*?) \[(.*?)\] (.*)", n).groups() for n in notes)}


def named(kind, seen, **variables):
    return {name for name, verdict in verdicts(seen, **variables).items() if verdict[0] == kind}


def test_every_fact_that_has_a_check_can_hold_and_no_other():
    assert named(HOLDS, SOUND) == set(CHECKED)
    assert len(named(NOT_CHECKED, SOUND)) == len(FACTS) - len(CHECKED)


def test_without_evidence_no_fact_is_checked():
    assert named(NOT_CHECKED, NOTHING) == {fact.name for fact in FACTS}


DIFFERENCES = [
    ("pci", {"gpus": []}, "0 GPUs"),
    ("packages", {"packages": PACKAGES | {"metax-linux-kmod": "1"}}, "metax-linux-kmod"),
    ("packages", {"packages": {"metax-linux": "1", "mxsmt": "1"}}, "but no metax-driver, mxfw -> set metax_driver_pa"),
    ("package-version", {"packages": PACKAGES | {"metax-driver": "3.8.0-10"}}, "3.8.0-10"),
    ("repository", {"dnf_origin": "http://mirror/el9"}, "http://mirror/el9 -> set metax_driver_repository_url"),
    ("repository", apt("http://mirror/r/metax-driver-ubuntu jammy/main"), "jammy/main"),
    ("rpm-signature", {"about_package": SIGNED}, "Key ID 0123456789abcdef"),
    ("dkms", {"dkms_sources": []}, "no /usr/src"),
    ("module-name", {"module": MODULE | {"loaded": False}, "bound_to": ["vfio-pci"]}, "vfio-pci"),
    ("module-version", {"module": MODULE | {"loaded_version": None}}, "none in sysfs"),
    ("module-version", reworded("3.9.10", "3.8.10"), "3.8.10 in mx-smi"),
    ("device-nodes", {"devices": DEVICES | {"/dev/mxcd": {"group": 44, "mode": "drwxrwx---"}}}, "no /dev/mxcd"),
    ("device-nodes", {"gpus": [GPUS[0] | {"nodes": ["/dev/dri/card1"]}]}, "no renderD node for 0000:05:00.0"),
    ("device-group", {"devices": {"/dev/mxcd": {"group": 0, "mode": "crw-rw----"}}}, "with group 0"),
    ("device-group", {"devices": {"/dev/mxcd": {"group": 44, "mode": "crw-------"}}}, "crw-------"),
    ("smi-path", {"smi_path": None}, "no mx-smi"),
    ("smi-table", smi("smi-foreign"), "Some other vendor"),
    ("smi-table", smi("smi-empty"), "no output"),
    ("smi-table", reworded("MiB", "GiB"), "not understood"),
    ("smi-list", reworded("Available (UUID", "Ready (UUID"), "not understood: GPU#0"),
    ("smi-list", smi(change=lambda args, text: "" if args == ("-L",) else text), "0 of 8"),
    ("smi-details", smi("query-fails"), "failed: --count-ecc ->"),
    ("smi-details", reworded("Not Active", "Off"), "not understood: --show-clk-tr ->"),
    ("smi-links", smi("smi-without-mxlk"), "not offered: --show-state, --show,"),
    ("gpu-order", swapped(), "0000:0b:00.0, 0000:05:00.0"),
    ("dies", c588(16), "16 addresses"),
    ("dies", c588(8, "C588X"), "C588X"),
    ("rdma-files", {"rdma": [PORT | {"state": "unreadable", "counters": {}}]}, "mlx5_0:1 shows no counters, state"),
    ("rdma-place", {"rdma": [PORT | {"beside_gpu": False}]}, "set metax_rdma_adapters"),
    ("image-driver", {"containers": [container(), container(maca="3.7.0")]}, "3.7.0"),
    ("perf-path", {"containers": [container([], ["/opt/maca/all_reduce_perf"])]}, "it is /opt/maca/all_reduce_perf"),
    ("perf-path", {"containers": [container([PERF])]}, "launcher"),
]


@pytest.mark.parametrize(("name", "changes", "words"), DIFFERENCES, ids=[case[0] for case in DIFFERENCES])
def test_a_fact_that_differs_says_what_was_found(name, changes, words):
    kind, text = verdicts(SOUND | changes)[name]
    assert (kind, words in text) == (DIFFERS, True), text


def test_each_check_is_seen_to_differ():
    assert {case[0] for case in DIFFERENCES} == set(CHECKED)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("repository", apt()),
        ("repository", {"dnf_origin": ""}),
        ("rpm-signature", apt()),
        ("rpm-signature", {"about_package": ""}),
        ("dkms", {"dkms_built": []}),
        ("smi-links", without_links()),
        ("smi-details", {"smi": dict(list(SOUND["smi"].items())[:4])}),
        ("gpu-order", smi("unbound-gpu")),
        ("gpu-order", {"gpus": GPUS[:1], **smi(server=server_with(gpus=1))}),
        ("dies", smi()),
        ("dies", c588(8)),
        ("rdma-files", {"rdma": [PORT | {"state": "DOWN"}]}),
        ("image-driver", {"containers": [container(), container(maca=None)]}),
        ("image-driver", {"driver": None}),
        ("perf-path", {"containers": [container([], [])]}),
        ("perf-path", {"containers": [container(programs=None)]}),
    ],
)
def test_partial_evidence_settles_nothing(name, changes):
    assert verdicts(SOUND | changes)[name][0] == NOT_CHECKED


def test_a_hanging_mx_smi_costs_only_its_own_facts():
    lost = {"module-version", "smi-table", "smi-list", "smi-details", "smi-links", "gpu-order", "dies"}
    assert (named(HOLDS, SOUND | HUNG), named(DIFFERS, SOUND | HUNG)) == (set(CHECKED) - lost, set())


@pytest.mark.parametrize(
    ("changes", "variables"),
    [
        ({"packages": {"metax-driver": "3.8.0.10"}}, {"metax_driver_packages": ["metax-driver"]}),
        ({"dnf_origin": "http://[removed]@mirror/el9/"}, {"metax_driver_repository_url": "http://mirror/el9"}),
        ({"about_package": SIGNED}, {"metax_rpm_key_url": "http://mirror/key"}),
        ({"rdma": [PORT | {"beside_gpu": False}]}, {"metax_rdma_adapters": ["mlx5_0"]}),
        ({"containers": [container(["/a", MPIRUN], ["/a"])]}, {"metax_accept_perf_paths": ["/a"]}),
    ],
)
def test_the_named_variable_ends_a_difference(changes, variables):
    assert (len(named(DIFFERS, SOUND | changes)), named(DIFFERS, SOUND | changes, **variables)) == (1, set())


@pytest.mark.parametrize(
    "changes",
    [
        apt("http://other/x stable/main", "http://mirror/r/metax-driver-ubuntu stable/main"),
        {"containers": [container(maca=None, image="ms-swift:4-maca.ai3.10.1.2")], "driver": "3.100.0.1"},
        *(smi(f"smi-{version}") for version in ("2.1.9", "2.2.6")),
    ],
)
def test_known_variants_hold(changes):
    assert named(HOLDS, SOUND | changes) >= set(CHECKED) - {"rpm-signature", "dies"}


def test_the_row_counts_the_verdicts_and_a_difference_comes_first():
    sound, other = (
        summary(plans.plan("first_day", {"first_day": SOUND | changes}, Run(check_mode=True)).entries)
        for changes in ({}, {"dkms_sources": []})
    )
    assert (sound.state.value, other.state.value, other.details) == ("ok", "degraded", ("check mode saves nothing",))
    assert other.reason == f"holds: {len(CHECKED) - 1}, differs: 1, not checked: {len(FACTS) - len(CHECKED)}"
    assert other.notes[0].startswith("differs [dkms]")


def test_the_page_lists_these_facts():
    text = (ROOT / "docs/first-day.md").read_text().replace("`", "").partition("\n## The facts")[2]
    parts = text.partition("\n## ")[0].split("\n### ")[1:]
    shown = [re.findall(r"^\| ([a-z]\S*) \| (.*) \| (.*) \| (.*) \|$", part, re.MULTILINE) for part in parts]
    rows = [(fact.name, fact.claim, fact.command, fact.remedy) for fact in FACTS]
    assert shown == [[row for row in rows if (row[0] in CHECKED) is checked] for checked in (True, False)]


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.fixture
def node(tmp_path, monkeypatch):
    """An rpm node without Docker, whose driver somebody else has installed."""
    root = tmp_path / "node"
    files = {f"pci/{gpu['bus_id']}/vendor": "0x9999\n" for gpu in GPUS} | {"module/version": "3.9.10\n"}
    files |= {"src/metax-linux-3.9.10/dkms.conf": "", "dev/mxcd": ""}
    files[f"dkms/metax-linux/3.9.10/{os.uname().release}/x86_64/module/metax.ko.xz"] = ""
    files["repos/a.repo"] = (
        "[old]\nbaseurl=http://old\n[mx]\nname=a\nbaseurl = http://me:hunter2@m/r/metax-driver-centos-$basearch?s3cret"
    )
    write(root, files)
    adapters.write(root / "rdma", server_with("rdma").adapters)
    with closing(sqlite3.connect(root / "history.sqlite")) as history:
        # The columns and the journal mode are libdnf's.
        history.executescript("""PRAGMA journal_mode = WAL;
            CREATE TABLE repo (id, repoid); CREATE TABLE rpm (item_id, name, version, release);
            CREATE TABLE trans_item (id, item_id, repo_id); INSERT INTO repo VALUES (1, 'old'), (2, 'mx');
            INSERT INTO rpm VALUES (1, 'metax-driver', '3.7.0.23', '1'), (2, 'metax-driver', '3.8.0.10', '1');
            INSERT INTO trans_item VALUES (1, 2, 1), (2, 2, 2), (3, 1, 1);""")
    for module, places in {
        _hardware: {"PCI_DEVICES": "pci", "MODULE": "module", "DEV": "dev"},
        _rdma: {"ADAPTERS": "rdma"},
        _first_day: {"SOURCES": "src", "DKMS": "dkms", "DNF_HISTORY": "history.sqlite", "DNF_REPOSITORIES": "repos"},
    }.items():
        for name, place in places.items():
            monkeypatch.setattr(module, name, root / place)
    listed = "".join(f"installed {name} {version}\n" for name, version in PACKAGES.items())
    answers = {"-q": listed, "-qi": "Signature   : (none)\n", "-F": "3.9.10\n"}
    for module in (_first_day, _hardware, _installed):
        monkeypatch.setattr(module, "run", lambda argv, _timeout: Completed(0, answers[argv[1]]))
    monkeypatch.setattr(_installed, "managers", lambda: ["dnf"])
    monkeypatch.setattr(_engine, "is_present", lambda: False)
    monkeypatch.setattr(_smi_runner, "locate", lambda: str(tmp_path / "mx-smi"))
    monkeypatch.setattr(_smi_runner, "_open_lock", lambda _path: None)
    return root


def look(**variables):
    return _probes.run(plans.probes("first_day", **variables))["node"]["first_day"]


def test_the_probe_reads_an_adopted_driver_keeps_secrets_and_writes_nothing(node):
    simulated(node.parent)
    before = {path: path.stat().st_mtime_ns for path in (node, *node.rglob("*"))}
    seen = look(metax_smi_timeout=110)
    assert {path: path.stat().st_mtime_ns for path in (node, *node.rglob("*"))} == before
    assert set(seen) == set(SOUND)
    # The tree has neither real device nodes nor PCIe switches.
    unsettled = {"device-nodes", "device-group", "rdma-place", "dies", "image-driver", "perf-path"}
    assert named(HOLDS, seen) | unsettled == set(CHECKED)
    assert not re.search("hunter2|s3cret", json.dumps(seen))


def test_the_probe_gives_up_on_a_hanging_mx_smi(node):
    program(node.parent, "exec sleep 100")
    began = time.monotonic()
    assert verdicts(look(metax_smi_timeout=1))["smi-table"] == (NOT_CHECKED, "mx-smi gave no answer -> mx-smi")
    assert time.monotonic() - began < 20


def test_the_probe_runs_no_mx_smi_without_the_module_and_survives_a_silent_docker(node, monkeypatch):
    program(node.parent, f"touch {node}/ran")
    monkeypatch.setattr(_hardware, "MODULE", node / "absent")
    monkeypatch.setattr(_engine, "is_present", mock.Mock(side_effect=Refusal("Docker does not answer", "")))
    assert verdicts(look())["image-driver"] == (NOT_CHECKED, "Docker does not answer -> site.yml")
    assert not (node / "ran").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can take on another root folder")
def test_programs_are_sought_as_the_container_sees_its_links(tmp_path, monkeypatch):
    real = PERF.replace("/opt/maca", "opt/maca-3.8.0")
    write(tmp_path, {real: ""})
    (tmp_path / real).chmod(0o755)
    (tmp_path / "opt/maca").symlink_to("/opt/maca-3.8.0")
    found = mock.Mock(pid=os.getpid(), image="a", inspected={})
    found.name, chroot = "swift", os.chroot
    monkeypatch.setattr(os, "chroot", lambda _root: chroot(tmp_path))
    monkeypatch.setattr(_engine, "is_present", lambda: True)
    monkeypatch.setattr(_first_day._family, "current", lambda: [found])
    (described,) = _first_day._containers([PERF, MPIRUN])["containers"]
    assert described["programs"] == {"usable": [PERF], "found": [PERF, f"/{real}"]}


@pytest.fixture
def no_docker(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")


@pytest.mark.usefixtures("no_docker")
def test_a_support_bundle_asks_mx_smi_only_if_it_is_not_given_the_table():
    given, plain = (run_module("metax_support_bundle", more=more) for more in ({"mx-smi/table.txt": ""}, {"a": ""}))
    assert ("mx-smi/table.txt" in given["files"], "mx-smi/table.txt" in plain["files"]) == (False, True)


@pytest.mark.usefixtures("no_docker")
def test_the_playbook_groups_equal_nodes_despite_a_bad_setting_and_saves_except_in_check_mode(tmp_path):
    local = "ansible_connection=local ansible_become=false ansible_python_interpreter='{{ ansible_playbook_python }}'"
    (tmp_path / "hosts.ini").write_text(f"[metax_gpu]\ngpu[1:2] {local} swift_container_gpus=x\n")
    command = ["-i", tmp_path / "hosts.ini", "playbooks/first_day.yml", "-e", f"metax_bundle_folder={tmp_path}/saved"]
    code, output = playbook(*command, "--check")
    assert (code, output.count("[apt-key]"), "Note (all): not checked [apt-key]" in output) == (0, 1, True), output
    assert not (tmp_path / "saved").exists()
    code, output = playbook(*command, "--limit", "gpu2")
    (path,) = (tmp_path / "saved").iterdir()
    assert (code, f"saved {path}" in output) == (0, True)
    with tarfile.open(path) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert names >= {"first-day/verdicts.txt", "first-day/seen.json", "mx-smi/table.txt", "kernel.log"}
