import pytest

from plugins.module_utils._base._errors import Refusal
from plugins.plugin_utils._core._outcome import State, summary
from tests.support import plans
from tests.support.host_answers import GIB, PYTHON, RPM_TOOLS
from tests.support.reports import host

ROCKY = {"ID": "rocky", "ID_LIKE": "rhel centos", "VERSION_ID": "9.4"}
MATCHED = "kernel-devel-matched-5.15.0-1"
NO_DRIVER = {"installed": False, "loaded": False, "headers": False, "smi_path": None}


def driver(node, **variables):
    return plans.plan("metax_driver", node, **variables)


def docker(node, **variables):
    return plans.plan("docker_host", node, **variables)


def names(plan):
    return [item["name"] for item in plan.arguments["install"].arguments["packages"]]


def test_an_installed_driver_and_engine_are_adopted_even_on_an_unknown_platform():
    node = host({"ID": "other"})
    assert (driver(node).work, plans.states(driver(node)), docker(node).work) == ([], [], [])


@pytest.mark.parametrize(
    ("node", "headers", "url"),
    [
        (host(driver=NO_DRIVER), ["linux-headers-5.15.0-1"], "https://repos.metax-tech.com/r/metax-driver-ubuntu"),
        (
            host(ROCKY, system=RPM_TOOLS, driver=NO_DRIVER),
            ["kernel-devel-5.15.0-1", MATCHED],
            "https://repos.metax-tech.com/r/metax-driver-centos-x86_64",
        ),
    ],
)
def test_a_bare_node_gets_the_images_release(node, headers, url):
    plan = driver(node)
    assert names(plan) == [*headers, "dkms", "gcc", "make", "metax-driver"]
    assert plan.arguments["install"].arguments["packages"][-1]["version"] == "3.8.0"
    assert plan.arguments["install"].arguments["repository"]["url"] == url


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        (host(gpus={"pci": []}), "no MetaX PCI device"),
        (host(gpus={"devices": ["/dev/dri"]}), "/dev/mxcd did not appear"),
        (host(driver={"smi_answers": False, "smi_problems": ["it hung"]}), "it hung"),
        (host(system={"machine": "loongarch64"}, driver=NO_DRIVER), "not for loongarch64"),
        (
            host({"PRETTY_NAME": "Other 1"}, system={"managers": []}, driver=NO_DRIVER),
            "Other 1 has neither apt nor dnf",
        ),
    ],
)
def test_driver_refusals(node, cause):
    with pytest.raises(Refusal, match=cause):
        driver(node)


def test_a_missing_module_is_rebuilt_and_the_driver_not_touched():
    plan = driver(host(driver=NO_DRIVER, packages={"metax-driver": "3.7.0.23"}), metax_driver_version="3.7.0")
    assert (names(plan), plan.arguments["steps"]) == (["linux-headers-5.15.0-1", "dkms", "gcc", "make"], ["rebuild"])


@pytest.mark.parametrize(("loaded", "steps", "notices"), [("16", ["options"], 0), ("4", None, 1)])
def test_untried_parameters_are_not_written_under_a_loaded_module(loaded, steps, notices):
    plan = driver(host(driver={"parameters": {"pri_mem_sz": loaded}}), metax_driver_parameters={"pri_mem_sz": 16})
    assert (plan.arguments.get("steps"), len(plans.states(plan))) == (steps, notices)


def test_a_role_that_has_nothing_to_do_still_says_what_it_found():
    node = host(packages={"metax-driver": "3.8.0.10"})
    rows = [summary(plan.entries) for plan in (driver(node), docker(node))]
    assert [(row.state, row.reason) for row in rows] == [
        (State.OK, "driver 3.8.0.10 runs as module 3.9.10"),
        (State.OK, "Docker 26.1.5 runs"),
    ]


def test_another_driver_version_is_only_reported():
    node = host(driver={"installed_version": "3.10.14"}, packages={"metax-driver": "3.9.0.14-1"})
    plan = driver(node, metax_driver_version="3.8.0")
    assert (plan.work, plans.states(plan)) == ([], ["pending", "pending"])


@pytest.mark.parametrize(("packages", "buildx"), [({"docker.io": "26"}, "docker-buildx"), ({}, "docker-buildx-plugin")])
def test_an_adopted_engine_gets_its_own_familys_buildx_and_no_repository(packages, buildx):
    plan = docker(host(docker={"buildx": False}, packages=packages))
    assert (names(plan), plan.arguments["install"].arguments["repository"]) == ([buildx], None)


@pytest.mark.parametrize(
    "state", [{"flag_keys": ["live-restore"]}, {"engine": host()["docker"]["engine"] | {"swarm": True}}]
)
def test_a_key_that_would_keep_dockerd_from_starting_is_left_out(state):
    plan = docker(host(docker={"differing_keys": ["live-restore"], **state}))
    assert (plan.work, "live-restore was left out" in plans.notes(plan)[0]) == ([], True)


def store(wanted):
    return {"features": {"containerd-snapshotter": wanted}}


def engine_with(**changes):
    return {"engine": host()["docker"]["engine"] | changes}


ON_CONTAINERD = engine_with(storage={"features.containerd-snapshotter": True})


@pytest.mark.parametrize(
    ("options", "state"),
    [
        ({"data-root": "/data"}, {}),
        ({"graph": "/data"}, {}),
        (store(True), {}),
        (store(False), ON_CONTAINERD),
        (store(False), {"engine": None}),
    ],
)
def test_the_store_is_not_moved_under_containers(options, state):
    with pytest.raises(Refusal, match=f"{next(iter(options))}.* would hide"):
        docker(host(docker={"differing_keys": list(options), **state}), docker_host_daemon_options=options)


@pytest.mark.parametrize(
    ("options", "state"),
    [
        ({"graph": "/var/lib/docker/"}, {}),
        (store(False), {}),
        (store(True), ON_CONTAINERD),
        (store(True), engine_with(holds_data=False)),
        (store(True), {"engine": None, "storage": {"features.containerd-snapshotter": True}}),
        ({"features": {"cdi": True}}, {}),
        ({"data-root": "/data"}, {"engine": None, "is_unused": True}),
    ],
)
def test_a_setting_that_hides_nothing_is_written(options, state):
    plan = docker(host(docker={"differing_keys": list(options), **state}), docker_host_daemon_options=options)
    assert plan.arguments["daemon_options"].arguments["only"] == list(options)


@pytest.mark.parametrize(("has_containers", "reason"), [(True, "would hide"), (False, "needs a restart")])
def test_a_move_that_waits_for_a_restart_is_told(has_containers, reason):
    waiting = {"awaiting_restart": ["data-root"], "storage": {"data-root": "/data"}}
    plan = docker(host(docker=waiting | engine_with(has_containers=has_containers)))
    assert (reason in summary(plan.entries).reason, plan.arguments.get("store_will_move")) == (
        True,
        None if has_containers else True,
    )


def test_no_key_is_written_to_a_file_that_dockerd_does_not_read():
    plan = docker(host(docker={"differing_keys": ["live-restore"], "other_file": "/opt/docker.json"}))
    assert (plan.work, "dockerd reads /opt/docker.json" in plans.notes(plan)[0]) == ([], True)


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({"version": "18.09.0"}, "18.09.0 is older than 20.10.10"),
        ({"version": "20.10.5+dfsg1", "engine": None}, "is older than"),
        ({"other_engine": "podman", "version": "4.9.4"}, "Podman"),
        ({"other_engine": "snap"}, "the snap"),
        ({"engine": None, "is_silent": True, "error": "Docker does not answer"}, "does not answer, although"),
        ({"engine": None, "foreign_clashes": ["hosts"]}, "flag of docker.service set hosts"),
        ({"differing_keys": ["live-restore"], "has_failed": True}, "did not take live-restore"),
    ],
)
def test_engine_refusals(state, cause):
    with pytest.raises(Refusal, match=cause):
        docker(host(docker=state))


def test_the_engine_on_offer_must_be_new_enough():
    node = host({"ID": "openEuler"}, system=RPM_TOOLS, docker={"installed": False, "engine": None, "version": None})
    (engine,) = docker(node, docker_host_source="distribution").arguments["install"].arguments["packages"]
    assert (engine["name"], engine["minimum"]) == ("docker-engine", "20.10.10")


@pytest.mark.parametrize(
    ("version", "packages", "asked"),
    [("9.4", {}, True), ("10", {}, True), ("8.10", {}, False), ("9", {"dkms": "3"}, False)],
)
def test_dkms_is_kept_from_bringing_the_newest_kernel(version, packages, asked):
    node = host(
        ROCKY | {"VERSION_ID": version}, system=RPM_TOOLS, driver=NO_DRIVER | {"headers": True}, packages=packages
    )
    assert (MATCHED in names(driver(node))) is asked


@pytest.mark.parametrize(
    ("version", "running", "default", "name"),
    [
        ("8.10", "3.9", "3.9", "python39-requests"),
        ("8.10", "3.11", "3.6", "python3.11-requests"),
        ("9.4", "3.9", "3.9", "python3-requests"),
        ("9.4", "3.12", "3.9", "python3.12-requests"),
    ],
)
def test_requests_is_named_after_the_running_python(version, running, default, name):
    system = RPM_TOOLS | {"python": PYTHON | {"version": running, "default_version": default}}
    assert names(docker(host(ROCKY | {"VERSION_ID": version}, system=system, docker={"requests": False}))) == [name]


def test_no_package_helps_a_python_of_its_own():
    python = PYTHON | {"path": "/opt/conda/bin/python", "sees_packages": False}
    with pytest.raises(Refusal, match="/opt/conda/bin/python -m pip install requests"):
        docker(host(system={"python": python}, docker={"requests": False}))


@pytest.mark.parametrize("path", ["data", "/my data", "/data\nExecStart=", "/%h"])
def test_a_required_mount_is_a_plain_absolute_path(path):
    with pytest.raises(Refusal, match="docker_host_required_mounts"):
        docker(host(), docker_host_required_mounts=[path])


@pytest.mark.parametrize(
    ("shm", "line", "remount"),
    [
        (
            {"bytes": 200 * GIB, "memory_bytes": 64 * GIB},
            "tmpfs /dev/shm tmpfs defaults,nosuid,nodev,size=100G 0 0",
            None,
        ),
        (
            {"bytes": GIB, "fstab_line": "none /dev/shm tmpfs noexec,size=1g 0 0"},
            "none /dev/shm tmpfs noexec,size=100G 0 0",
            "100G",
        ),
        ({"fstab_line": "tmpfs /dev/shm tmpfs size=80% 0 0"}, None, None),
        ({"bytes": 0, "fstab_line": "tmpfs /dev/shm tmpfs size=0 0 0"}, None, None),
    ],
)
def test_shm_only_grows_and_keeps_its_options(shm, line, remount):
    arguments = docker(host(shm=shm)).arguments
    assert (arguments.get("fstab_line"), arguments.get("shm_size")) == (line, remount)
