import pytest

from plugins.module_utils._base._errors import Refusal
from plugins.plugin_utils._core._outcome import State, summary
from tests.support import plans
from tests.support.host_answers import GIB
from tests.support.reports import UBUNTU, host

ROCKY = {"ID": "rocky", "ID_LIKE": "rhel centos", "VERSION_ID": "9.4"}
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
    ("os_release", "headers", "url"),
    [
        (UBUNTU, "linux-headers-5.15.0-1", "https://repos.metax-tech.com/r/metax-driver-ubuntu"),
        (ROCKY, "kernel-devel-5.15.0-1", "https://repos.metax-tech.com/r/metax-driver-centos-x86_64"),
    ],
)
def test_a_bare_node_gets_the_images_release(os_release, headers, url):
    plan = driver(host(os_release, driver=NO_DRIVER))
    assert names(plan) == [headers, "dkms", "gcc", "make", "metax-driver"]
    assert plan.arguments["install"].arguments["packages"][-1]["version"] == "3.8.0"
    assert plan.arguments["install"].arguments["repository"]["url"] == url


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        (host(gpus={"pci": []}), "no MetaX PCI device"),
        (host(gpus={"devices": ["/dev/dri"]}), "/dev/mxcd did not appear"),
        (host(driver={"smi_answers": False, "smi_problems": ["it hung"]}), "it hung"),
        (host(system={"machine": "loongarch64"}, driver=NO_DRIVER), "not for loongarch64"),
        (host({"ID": "other"}, driver=NO_DRIVER), "Set metax_platform"),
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


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
@pytest.mark.parametrize(
    ("os_release", "repository"),
    [
        ({"ID": "ubuntu", "VERSION_ID": "20.04", "VERSION_CODENAME": "focal"}, "linux/ubuntu focal stable"),
        ({"ID": "ubuntu", "VERSION_ID": "24.04", "VERSION_CODENAME": "noble"}, "linux/ubuntu noble stable"),
        ({"ID": "debian", "VERSION_ID": "12", "VERSION_CODENAME": "bookworm"}, "linux/debian bookworm stable"),
        ({"ID": "almalinux", "ID_LIKE": "rhel centos fedora", "VERSION_ID": "8.10"}, "centos/8/{}/"),
        ({"ID": "openEuler", "VERSION_ID": "22.03"}, "centos/8/{}/"),
        ({"ID": "kylin", "VERSION_ID": "V10"}, "centos/8/{}/"),
        ({"ID": "kylin", "VERSION_ID": "V11"}, "centos/10/{}/"),
        ({"ID": "opencloudos", "VERSION_ID": "9.2"}, "centos/9/{}/"),
        ({"ID": "tencentos", "ID_LIKE": "rhel", "VERSION_ID": "3.1"}, "centos/8/{}/"),
        ({"ID": "tencentos", "VERSION_ID": "4"}, "centos/9/{}/"),
    ],
)
def test_platforms(os_release, repository, machine):
    plan = docker(host(os_release, system={"machine": machine}, docker={"installed": False}))
    content = plan.arguments["install"].arguments["repository"]["content"]
    assert repository.format(machine) in content
    assert ("arm64" in content or "aarch64" in content) == (machine == "aarch64")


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


def test_data_root_is_not_moved_under_containers():
    with pytest.raises(Refusal, match="would hide"):
        docker(host(docker={"differing_keys": ["data-root"]}), docker_host_daemon_options={"data-root": "/data"})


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
