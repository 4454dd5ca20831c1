"""What counts as a user's files: in a container, and under a volume."""

import pytest

from plugins.module_utils._agent import _operations
from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._docker import _engine
from plugins.module_utils._job import _job_control
from plugins.module_utils._safety._gate import Policy, Scope
from plugins.module_utils._workspace import _mounts, _written
from plugins.module_utils._workspace._mounts import Mount
from tests.support import plans
from tests.support.memory_node import DEFAULTS
from tests.support.reports import converged


def sort(*paths, empty=()):
    changes = [{"Path": path, "Kind": 1} for path in paths] + [{"Path": "/gone", "Kind": 2}]
    return _written.sort(changes, ["/data/in"], lambda path: path not in empty)


@pytest.mark.parametrize(
    "path",
    [
        "/root/.cache/huggingface/hub/models--Qwen/blobs/1",
        "/root/.cache/modelscope/hub/config.json",
        "/root/.cache/torch/hub/checkpoints/resnet.pth",
        "/root/.cache/pipeline/run.db",
        "/root/.metax/notes",
        "/root/mxlogs",
        "/root/.ipython/profile_default/startup/00-imports.py",
        "/root/.ipython/profile_default/db/autorestore/results",
        "/root/.jupyter/jupyter_lab_config.py",
        "/root/.local/share/jupyter/kernels/mine/kernel.json",
        "/tmp/checkpoint-10/model.bin",
        "/var/tmp/results.csv",
        "/var/cache/datasets/a",
        "/opt/not__pycache__/a",
    ],
)
def test_what_cannot_be_named_as_a_cache_is_a_users(path):
    assert sort(path) == ([path], [])


def test_caches_are_named_and_mount_points_are_nothing():
    caches = ["/root/.cache/pip", "/root/.metax/shadercache", "/root/_nvcc", "/root/mxlog", "__pycache__"]
    paths = [f"{cache}/a/b" if cache[0] == "/" else f"/x/{cache}/a.pyc" for cache in caches]
    found = sort("/data", "/data/in", "/usr/sbin/docker-init", "/tmp/a", *paths, empty=["/tmp/a"])
    assert found == ([], [*caches, "empty temporary files"])


def test_what_jupyter_and_tensorboard_write_by_themselves_is_nobodys():
    paths = ["/root/.local/share/jupyter/runtime/jpserver-14.json", "/root/.jupyter/migrated"]
    paths += [f"/root/.ipython/profile_default/{name}" for name in ("history.sqlite", "startup/README", "log")]
    assert sort(*paths, "/tmp/.tensorboard-info/pid-7.info").own == sort("/root/.ipython").own == []


def test_past_the_limit_of_looks_a_temporary_file_is_a_users():
    paths = [f"/tmp/{number:04}" for number in range(_written.MOST_LOOKS + 1)]
    assert sort(*paths, empty=paths).own == paths[-1:]


def test_prune_keeps_a_download_names_its_folder_and_says_what_it_drops(memory):
    model = {f"/root/.cache/huggingface/{name}": "1" for name in ("hub/a", "hub/b", "token", "xet/c")}
    kept = memory.converge(files=model)
    dropped = memory.create("second", files={"/root/.metax/shadercache/a": "1", "/root/mxlog/umd/b": "1"})
    memory.create("third"), memory.create("fourth")
    assert {memory.switch(release)["outcome"] for release in ("second", "third", "fourth")} == {"passed"}
    details = "\n".join(memory.run("prune")["details"])
    assert (kept.id in memory.engine.boxes, dropped.id in memory.engine.boxes) == (True, False)
    assert "has files: /root/.cache/huggingface\n" in details
    assert "with /root/.metax/shadercache, /root/mxlog" in details


def test_the_look_before_a_prune_waits_for_one_that_is_under_way(memory):
    with memory.locked_by("night shift"):
        arguments = DEFAULTS | {"wanted": [], "named": [], "cache_days": 0, "everything": False}
        done = _operations.run("prune", arguments, check_mode=True)
    assert (done["outcome"], done["msg"][:21]) == ("deferred", "locked by night shift")


def test_of_the_containers_that_have_never_run_only_the_wanted_one_and_those_with_files_stay(memory):
    memory.converge()
    memory.start_job()
    memory.create("a"), memory.create("b", files={"/root/copied-in": "1"}), memory.create("c")
    memory.create("a", name="serve")
    assert memory.run("unstage", release="c")["changed"]
    assert [box.name for box in memory.engine.boxes.values()] == ["swift", "swift-b", "swift-c", "serve-a"]


OWN_IMAGE = {"swift_image_ref": "registry.example/own:1"}


@pytest.mark.parametrize("target", ["/workspace", "/workspace/", "//workspace/./ms-swift", "/", "/opt", "/opt/venv"])
def test_a_volume_that_hides_swift_is_refused(target):
    with pytest.raises(Refusal, match="would hide ms-swift"):
        plans.settings("swift_container", swift_container_volumes=[f"/data:{target}:ro"])


def test_only_the_working_folder_tells_where_swift_is_in_a_users_image():
    volumes = {"swift_container_volumes": ["/data:/workspace"]}
    with pytest.raises(Refusal, match="would hide ms-swift"):
        plans.settings("swift_container", **OWN_IMAGE, **volumes)
    assert plans.settings("swift_container", swift_container_workdir="/app", **OWN_IMAGE, **volumes)
    assert plans.settings("swift_container", swift_container_volumes=["/a:/workspace/data", "/b:/work", "/c:/opt/data"])


@pytest.fixture
def table(memory, monkeypatch):
    """The mounts of the host, and of any container."""
    tables = {"self": [Mount("/", "8:1", "ext4")], "container": [Mount("/out", "8:1", "ext4")]}
    monkeypatch.setattr(_mounts, "_table", lambda process: tables["self" if process == "self" else "container"])
    return tables


@pytest.mark.parametrize(
    ("fstab", "folder", "refused"),
    [
        ("nas:/x /data nfs defaults 0 0\n", "/data/swift/output", True),
        ("\ufeffnas:/x\t/data/\tnfs\tbg,_netdev\r\n", "/data", True),
        ("  UUID=1 /my\\040data xfs noauto 0 0", "/my data/a", True),
        ("nas:/x /srv/output/nas nfs defaults", "/srv/output", True),
        ("/dev/sdb1 /mnt/stick vfat user,noauto", "/mnt", False),
        ("#nas:/x /data nfs defaults\n# nas:/x /data nfs\n\n", "/data", False),
        ("nas:/x /data nfs defaults\n/dev/a / ext4 rw\n/swap none swap sw", "/database", False),
    ],
)
def test_a_folder_whose_mount_is_missing(table, fstab, folder, refused):
    _mounts.FSTAB.write_text(fstab)
    if refused:
        with pytest.raises(Refusal, match="but not mounted"):
            _mounts.require_mounted([folder])
        table["self"] += [Mount(point, "0:50", "nfs") for point in ("/data", "/my data", "/srv/output/nas")]
    _mounts.require_mounted([folder])


def test_a_link_into_a_missing_mount_and_a_mount_unit_count_too(table, tmp_path):
    (tmp_path / "link").symlink_to("/data/swift")
    (_mounts.UNITS / "remote-fs.target.wants").mkdir(parents=True)
    (_mounts.UNITS / "remote-fs.target.wants/data.mount").write_text("[Mount]\nWhat=nas:/x\nWhere=/data\n")
    with pytest.raises(Refusal, match=r"needs /data, which is in data\.mount"):
        _mounts.require_mounted([f"{tmp_path}/link/output"])


def test_nothing_is_stopped_or_started_for_a_container_whose_mount_is_missing(memory, table):
    old = memory.converge()
    memory.create("new", binds={"/out": "/data/out"})
    _mounts.FSTAB.write_text("nas:/x /data nfs defaults")
    assert "but not mounted" in memory.switch("new")["msg"]
    assert [effect for effect in memory.effects if effect.startswith("docker") or effect == "before"] == []
    memory.engine.remove(memory.engine.stop(old) or old)
    assert "but not mounted" in memory.run("launch", candidate="swift-new")["msg"]
    assert memory.box("swift-new").status == "created"


def test_no_job_starts_in_a_container_that_began_before_its_mount(memory, table):
    memory.converge(binds={"/out": "/data/out"})
    table["self"].append(Mount("/data", "0:40", "autofs"))
    _mounts.require_sound(_engine.container("swift"))
    table["self"].append(Mount("/data", "0:50", "nfs"))
    rank = _job_control.Rank(0, ["a"], ["swift"], {"output": "/out", "kind": "sft"}, {})
    with pytest.raises(Refusal, match="started before /data was mounted"):
        _job_control.start("sft", "", rank, Policy(Scope("swift")))


@pytest.mark.parametrize("planner", ["status", "preflight"])
@pytest.mark.parametrize(("which", "change"), [("present", {}), ("wanted", {"swift_container_env": {"A": "1"}})])
def test_a_look_at_the_fleet_names_the_mount(planner, which, change):
    node = converged()
    node["mounts"] = node["mounts"] | {which: "The volume needs /data."}
    plan = plans.plan(planner, node, **change)
    assert "failed" in plans.states(plan)
    assert "The volume needs /data." in [line.strip() for entry in plan.entries for line in entry.details]
