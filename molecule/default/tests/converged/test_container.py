import pytest

from tests.support.fleet import inspect, run, sh

pytestmark = pytest.mark.usefixtures("converged_once")


def test_the_untouched_defaults_as_docker_reports_them(converged):
    """A lab node cannot start a container with unlimited memlock, but it can create one."""
    sh("gpu2", "mkdir -p /dev/infiniband && mknod /dev/infiniband/uverbs0 c 231 192")
    try:
        run("--limit", "gpu2", "--tags", "container", swift_container_name="defaults", swift_container_memlock="")
        created = inspect("gpu2", "$(docker ps -aq --filter name=^defaults)")
    finally:
        sh("gpu2", "rm -r /dev/infiniband")
    host = created["HostConfig"]
    assert (host["NetworkMode"], host["IpcMode"], host["UTSMode"]) == ("host", "host", "host")
    assert host["Privileged"]
    assert host["Init"]
    assert host["GroupAdd"] == ["video", "44"]
    assert host["ShmSize"] == 100 * 2**30
    assert host["Ulimits"] == [{"Name": "memlock", "Soft": -1, "Hard": -1}]
    assert {"seccomp=unconfined", "apparmor=unconfined"} <= set(host["SecurityOpt"])
    assert [device["PathOnHost"] for device in host["Devices"]] == ["/dev/dri", "/dev/infiniband", "/dev/mxcd"]
    # Only a container that has been verified has the policy.
    assert host["RestartPolicy"]["Name"] == "no"
    assert inspect("gpu2", "swift")["HostConfig"]["RestartPolicy"]["Name"] == "unless-stopped"
    assert host["LogConfig"]["Config"] == {"max-size": str(100 * 2**20), "max-file": "3"}


def test_infiniband_is_passed_only_where_it_exists():
    assert [device["PathOnHost"] for device in inspect("gpu1", "swift")["HostConfig"]["Devices"]] == [
        "/dev/dri",
        "/dev/mxcd",
    ]


@pytest.mark.parametrize(("name", "python"), [("gpu1", "/opt/conda/bin/python"), ("gpu3", "/opt/venv/bin/python")])
@pytest.mark.parametrize("flags", ["-ic", "-lc"])
def test_a_shell_lands_in_swift_with_the_right_python(name, python, flags):
    shown = sh(name, f"docker exec -t swift bash {flags} 'pwd; command -v python'")
    assert shown.split() == ["/workspace/ms-swift", python]


@pytest.mark.parametrize("name", ["gpu1", "gpu2", "gpu3"])
def test_output_and_cache_land_on_the_host(name):
    sh(name, "docker exec swift touch output/checkpoint /root/.cache/modelscope/model")
    assert sh(name, "cd /srv/swift && find . -type f | sort").split() == ["./cache/model", "./output/checkpoint"]
