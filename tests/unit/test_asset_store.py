"""A node's assets: never half there, and never changed or removed under a reader."""

import os
import subprocess
import sys
from contextlib import contextmanager, nullcontext

import pytest

from plugins.module_utils._assets import _staging, _upkeep
from plugins.module_utils._assets._store import Store
from plugins.module_utils._base import _processes
from plugins.module_utils._base._errors import Deferred, Refusal
from plugins.module_utils._docker import _engine
from plugins.module_utils._safety import _gate
from plugins.module_utils._transfer import _origins
from plugins.module_utils._transfer._bring import Limits
from plugins.plugin_utils._assets._plan_assets import HELD, require_same
from plugins.plugin_utils._assets._plan_use import USE
from plugins.plugin_utils._assets._wanted import WantedAssets
from plugins.plugin_utils._core._run import Run
from plugins.plugin_utils._core._settings import Variables
from plugins.plugin_utils._definition._spec import ContainerSpec
from tests.support import plans
from tests.support.reports import converged
from tests.support.transfer import noise, read, write

FILES = {"config.json": b"{}", "model.bin": noise(600_000)}
GATE = _gate.Policy(_gate.Scope("swift"))
LISTED = {"swift_assets": [{"name": "m", "modelscope": "a/b", "revision": "v2"}]}
(ASSET,) = Variables.of(LISTED).read(WantedAssets).assets
NEW, OLD = ASSET.revision, "m@old"


@pytest.fixture
def store(tmp_path):
    return Store(str(tmp_path / "store"))


@pytest.fixture
def stage(store, tmp_path):
    def stage(revision, files=FILES, origin=None):
        record = _staging.Record(write(tmp_path / revision, files))
        return _staging.stage(store, revision, record, [origin or _origins.in_folder(tmp_path / revision)], Limits(), 1)

    return stage


@pytest.fixture(autouse=True)
def work(monkeypatch):
    """What the gate finds, and Docker's list of containers. The node's processes are the test's own."""
    found = {"gate": [], "containers": []}

    def ask(policy, purpose, scope=None):
        return _gate.Verdict([_gate.Reason(_gate.Evidence.PROCESSES, text) for text in found["gate"]], policy.forced)

    living, own = _processes.living, os.getpid()
    monkeypatch.setattr(_processes, "living", lambda: (item for item in living() if item.parent == own))
    monkeypatch.setattr(_gate, "ask", ask)
    monkeypatch.setattr(_engine, "is_present", lambda: True)
    monkeypatch.setattr(
        _engine, "call", lambda *given, all: [item for item in found["containers"] if all or item["runs"]]
    )
    return found


def visible(store):
    return sorted(path.name for path in store.folder.glob("[!.]*"))


def test_a_kill_at_any_step_leaves_nothing_that_looks_whole_and_a_rerun_ends_the_work(tmp_path):
    record, origins = _staging.Record(write(tmp_path / "from", FILES)), [_origins.in_folder(tmp_path / "from")]
    events, left = ("open", "os.rename", "os.mkdir", "os.symlink"), [-1]

    def strike(event, _arguments):
        if event in events and left[0] >= 0:
            left[0] -= 1
            if left[0] < 0:
                os._exit(9)

    for number in range(100):
        store, child = Store(str(tmp_path / str(number))), os.fork()
        if not child:
            left[0] = number
            sys.addaudithook(strike)
            _staging.stage(store, OLD, record, origins, Limits(), 1)
            os._exit(0)
        was_killed = os.waitpid(child, 0)[1]
        assert [read(store.folder / name) for name in visible(store)] == [FILES] * len(visible(store))
        _staging.stage(store, OLD, record, origins, Limits(), 1)
        assert (visible(store), read(store.folder / "m"), list(store.drafts.iterdir())) == (["m", OLD], FILES, [])
        if not was_killed:
            break
    assert 10 < number < 99


def test_a_new_revision_comes_beside_the_old_one_which_keeps_the_name(store, stage):
    assert [stage(OLD), stage(NEW, {"config.json": b"[]"}), stage(NEW, {"config.json": b"[]"})] == [600_002, 2, 0]
    assert (read(store.folder / "m"), store.describe("a", ["m"])["links"]) == (FILES, {"m": OLD})


def test_a_look_reads_no_weights_and_a_lost_file_alone_is_replaced(store, stage):
    stage(OLD)
    os.utime(store.folder / "m/model.bin", (1, 1))
    before = (store.folder / "m/model.bin").stat()
    (store.folder / "m/config.json").unlink()
    assert store.describe("a", [])["held"][OLD]["whole"] is False
    assert (stage(OLD), store.describe("a", [])["held"][OLD]["whole"]) == (2, True)
    assert (store.folder / "m/model.bin").stat() == before


@pytest.mark.parametrize("name", ["config.json", "merged/model.bin"])
def test_a_file_that_somebody_has_changed_or_added_is_neither_replaced_nor_pruned(store, stage, name):
    stage(OLD)
    write(store.folder / "m", {name: b"my own"})
    with pytest.raises(Refusal, match=f"{name} has been changed") if name in FILES else nullcontext():
        stage(OLD)
    assert f"{name} in it is not the collection's" in _upkeep.prune(store, [], {}, GATE).details[0]
    assert read(store.folder / "m")[name] == b"my own"


def test_a_strangers_folder_or_link_is_neither_taken_nor_removed(store, stage):
    write(store.folder, {f"{NEW}/own": b"1", "n/own": b"1"})
    (store.folder / "m").symlink_to(NEW)
    with pytest.raises(Refusal, match="did not make it"):
        stage(NEW)
    stage(OLD)
    assert store.describe("a", ["m", "n", "o"])["links"] == {"m": "", "n": "", "o": None}
    _upkeep.move(store, [OLD], {}, GATE)
    assert _upkeep.prune(store, [], {}, GATE).msg == "removed 1 of 1 assets"
    assert (visible(store), read(store.folder / "m")) == (["m", NEW, "n"], {"own": b"1"})


def test_a_second_node_knows_that_the_folder_is_shared(store, monkeypatch):
    monkeypatch.setattr("plugins.module_utils._workspace._mounts.kind_under", lambda folder: "xfs")
    store.enrol("a")
    assert [store.is_shared(host) for host in "ab"] == [False, True]
    monkeypatch.setattr("plugins.module_utils._workspace._mounts.kind_under", lambda folder: "lustre")
    assert store.is_shared("a")


@contextmanager
def reader(way, store):
    program = {
        "its arguments": "pass",
        "an open file": "file = open(path)",
        "a mapping": "import mmap; data = mmap.mmap(os.open(path, 0), 0, prot=mmap.PROT_READ); os.closerange(3, 99)",
        "its folder": "os.chdir(os.path.dirname(path))",
    }[way]
    code = f"import os; path = input(); {program}; print(flush=True); input()"
    words = ["--model=/assets/m"] * (way == "its arguments")
    with subprocess.Popen([sys.executable, "-c", code, *words], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        os.write(child.stdin.fileno(), f"{store.folder}/m/model.bin\n".encode())
        child.stdout.readline()
        yield child.pid
        child.kill()


@pytest.mark.parametrize("way", ["its arguments", "an open file", "a mapping", "its folder"])
def test_a_reader_that_the_gate_does_not_see_keeps_its_files(store, stage, way):
    stage(OLD)
    stage(NEW, {"a": b""})
    with reader(way, store) as pid:
        moved, pruned = _upkeep.move(store, [NEW], {}, GATE), _upkeep.prune(store, [], {}, GATE)
    assert (moved.outcome.value, f"(pid {pid}) uses /assets/m" in moved.msg) == ("deferred", True)
    assert (visible(store), f"(pid {pid}) uses it" in pruned.details[-1]) == (["m", OLD], True)


@pytest.mark.parametrize("forced", [False, True])
@pytest.mark.parametrize("act", [_upkeep.move, _upkeep.prune])
def test_beside_any_job_nothing_moves_or_goes_even_by_force(store, stage, work, act, forced):
    stage(OLD)
    stage(NEW)
    stage("n@1")
    work["gate"] = ["container swift runs python"]
    with pytest.raises(Deferred, match="runs python"):
        act(store, [NEW], {}, GATE._replace(forced=forced))
    assert (len(visible(store)), store.target_of("m")) == (5, OLD)


def test_prune_keeps_what_is_wanted_current_named_by_a_container_or_used_elsewhere(store, stage, work):
    for revision in (OLD, NEW, "server@1", "far@1", "gone@1", "gone@2"):
        stage(revision, {"a": b"1"})
    write(store.drafts, {"half@1/a": b""})
    work["containers"] = [{"Names": ["/serve-old"], "Command": "vllm serve /assets/server", "runs": False}]
    preview = _upkeep.preview(store, [NEW], {"far": "python on b"})
    assert (preview.msg, len(visible(store))) == ("would remove 3 of 6 assets", 10)
    assert _upkeep.prune(store, [NEW], {"far": "python on b"}, GATE).details == preview.details
    assert set(visible(store)) == {"far", "far@1", "m", OLD, NEW, "server", "server@1"}
    assert _upkeep.move(store, [NEW], {}, GATE).changed
    _upkeep.prune(store, [NEW], {}, GATE)
    assert (set(store.records()), list(store.drafts.iterdir())) == ({NEW, "server@1"}, [])


def found(held=(OLD, NEW), link=OLD, **more):
    entry = {"commit": "c0ffee", "stamp": "", "content": "1", "whole": True}
    usual = {"drafts": [], "shared": False, "writable": True, "enrolled": True}
    return usual | {"held": dict.fromkeys(held, entry), "links": {"m": link}} | more


@pytest.mark.parametrize(
    ("assets", "steps"),
    [
        (found([], None), {"stage"}),
        (found([OLD]), {"stage", "move"}),
        (found(), {"move"}),
        (found(link=NEW), set()),
        (found(link=NEW, enrolled=False), {"stage"}),
    ],
)
def test_the_role_stages_what_is_missing_and_moves_an_old_name(assets, steps):
    assert {"stage", "move"} & set(plans.plan("swift_assets", {"assets": assets}, **LISTED).arguments) == steps


def test_a_rollout_moves_no_name_and_so_interrupts_no_job_for_one():
    plan = plans.plan("swift_assets", {"assets": found([OLD])}, Run(order={"keeps_names": True}), **LISTED)
    assert ("stage" in plan.arguments, "move" in plan.arguments, plans.states(plan)) == (True, False, ["pending"])


def test_nodes_that_share_a_folder_are_staged_one_by_one():
    nodes = [{"assets": found(shared=shared)} for shared in (False, True)]
    assert [plans.plan("swift_assets", node, **LISTED).arguments["parallel"] for node in nodes] == [8, 1]


def test_status_says_what_is_missing():
    plan = plans.plan("status", converged() | {"assets": found([], None)}, **LISTED)
    assert "pending: stage the asset m, which is missing" in [line for entry in plan.entries for line in entry.details]


def test_only_the_first_asset_makes_a_new_release():
    def volumes(*entries):
        return Variables.of({"swift_assets": list(entries)}).read(ContainerSpec).options["volumes"]

    (entry,) = LISTED["swift_assets"]
    assert set(volumes(entry)) - set(volumes()) == {"/srv/swift/assets:/assets:ro"}
    assert volumes(entry | {"revision": "v3"}, entry | {"name": "n"}) == volumes(entry)


def test_a_branch_that_has_moved_does_not_split_the_fleet():
    run = Run(reported=lambda host, name: {("a", HELD): found()["held"]}.get((host, name)))
    require_same(ASSET, "1", "ab", run)
    with pytest.raises(Refusal, match=r"no longer what a has.*set its revision to c0ffee"):
        require_same(ASSET, "2", "ab", run)


def upkeep(other, prunes, shared=True):
    own = {"found": found(shared=shared), "use": {"obstacle": None, "users": {}}, "wanted": [NEW]}
    reports = {("a", USE): own, ("b", USE): other is not None and own | other}
    run = Run("a", order={"prunes": prunes}, reported=lambda *key: reports.get(key), fleet=lambda: ["a", "b"])
    return plans.plan("asset_upkeep", {}, run, **LISTED)


BUSY = {"use": {"obstacle": "busy: a job", "users": {}}}


@pytest.mark.parametrize("prunes", [False, True])
@pytest.mark.parametrize(("other", "said"), [(BUSY, "b is busy: a job"), (None, "b may share the folder")])
def test_on_shared_storage_each_node_must_be_known_to_be_idle(other, said, prunes):
    plan = upkeep(other, prunes)
    assert ("step" in plan.arguments, plans.states(plan), said in plan.entries[0].reason) == (False, ["deferred"], True)
    assert "step" in upkeep(other, prunes, shared=False).arguments


def test_the_node_that_exports_the_folder_waits_for_one_that_mounts_it():
    assert plans.states(upkeep(BUSY | {"found": found(shared=True)}, True, shared=False)) == ["deferred"]


def test_on_shared_storage_the_other_nodes_wishes_and_readers_count():
    step = upkeep({"wanted": ["n@1"], "use": {"obstacle": None, "users": {"m": "vllm"}}}, True).arguments["step"]
    assert [step.arguments["arguments"][key] for key in ("revisions", "elsewhere")] == [
        [NEW, "n@1"],
        {"m": "vllm on b"},
    ]
    assert "want different revisions of the asset m" in upkeep({"wanted": [OLD]}, False).entries[0].reason
