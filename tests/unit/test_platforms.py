"""Every system gets a plan that can work, or a message that names it."""

import pytest

from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._packages import _installed
from plugins.module_utils._survey._host_probes import parse_os_release
from tests.support import plans
from tests.support.reports import host

ROCKY, UOS = 'ID=rocky;ID_LIKE="rhel centos";VERSION_ID=9.4', "ID=uos;VERSION_ID=20;VERSION_CODENAME=eagle"
KYLIN_DESKTOP = "ID=kylin;ID_LIKE=debian;VERSION_ID=v10;VERSION_CODENAME=kylin;UBUNTU_CODENAME=kylin"


def plan(tools, fields, machine="x86_64", node=None, **variables):
    release = parse_os_release(f'PRETTY_NAME="Their OS";{fields}'.replace(";", "\n"))
    system = {"manager": (tools.split() or ["dnf"])[0], "managers": tools.split(), "machine": machine}
    return plans.plan(
        "docker_host", host(release, system=system, **node or {"docker": {"installed": False}}), **variables
    )


def repository(*args, **variables):
    return plan(*args, **variables).arguments["install"].arguments["repository"]["content"]


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
@pytest.mark.parametrize(
    ("tools", "fields", "expected"),
    [
        ("apt", "ID=ubuntu;VERSION_ID=20.04;VERSION_CODENAME=focal", "linux/ubuntu focal stable"),
        ("apt", "ID=debian;VERSION_ID=12;VERSION_CODENAME=bookworm", "linux/debian bookworm stable"),
        ("apt", "ID=debian;VERSION_CODENAME=forky", "linux/debian forky stable"),
        (
            "apt",
            "ID=linuxmint;ID_LIKE=ubuntu;VERSION_CODENAME=wilma;UBUNTU_CODENAME=noble",
            "linux/ubuntu noble stable",
        ),
        ("apt", "ID=other;VERSION_CODENAME=bookworm", "linux/debian bookworm stable"),
        ("apt dnf", "ID=ubuntu;VERSION_CODENAME=noble", "linux/ubuntu noble stable"),
        ("apt dnf", ROCKY, "centos/9/{}/"),
        ("dnf", 'ID=almalinux;ID_LIKE="rhel centos fedora";VERSION_ID=8.10', "centos/8/{}/"),
        ("dnf", "ID=other;VERSION_ID=2;PLATFORM_ID=platform:el9", "centos/9/{}/"),
        ("dnf", "ID=openEuler;VERSION_ID=22.03", "centos/8/{}/"),
        ("dnf", "ID=kylin;VERSION_ID=V10", "centos/8/{}/"),
        ("dnf", "ID=kylin;VERSION_ID=V11", "centos/10/{}/"),
        ("dnf", "ID=opencloudos;VERSION_ID=9.2", "centos/9/{}/"),
        ("dnf", "ID=tencentos;ID_LIKE=rhel;VERSION_ID=3.1", "centos/8/{}/"),
        ("dnf", "ID=tencentos;VERSION_ID=4", "centos/9/{}/"),
        ("dnf", 'ID=alinux;ID_LIKE="rhel anolis";VERSION_ID=3', "centos/8/{}/"),
        ("dnf", "ID=anolis;VERSION_ID=23.1", "centos/9/{}/"),
    ],
)
def test_dockers_repository(tools, fields, expected, machine):
    content = repository(tools, fields, machine)
    assert expected.format(machine) in content
    assert ("arm64" in content or "aarch64" in content) == (machine == "aarch64")


@pytest.mark.parametrize("stated", [False, True])
@pytest.mark.parametrize(
    ("tools", "fields", "release", "expected"),
    [
        ("dnf", "ID=alinux;ID_LIKE=anolis;VERSION_ID=4", "9", "centos/9/"),
        ("dnf", UOS, "8", "centos/8/"),
        ("dnf", "ID=fedora;VERSION_ID=42", "10", "centos/10/"),
        ("apt", UOS, "buster", "linux/debian buster"),
        ("apt", KYLIN_DESKTOP, "buster", "linux/debian buster"),
        ("apt", "ID=kylin;VERSION_ID=v11;VERSION_CODENAME=kylin", "bookworm", "linux/debian bookworm"),
    ],
)
def test_no_foreign_release_enters_the_address(tools, fields, release, expected, stated):
    platform, family = {"apt": ("debian", "deb"), "dnf": ("rhel", "rpm")}[tools]
    variables = {"metax_platform": platform} if stated else {}
    with pytest.raises(Refusal, match=f"Their OS is of the {family} family.*docker_host_repository_release"):
        plan(tools, fields, **variables)
    assert expected in repository(tools, fields, docker_host_repository_release=release, **variables)


@pytest.mark.parametrize(
    ("tools", "fields", "variables", "expected"),
    [
        ("apt", KYLIN_DESKTOP, {"docker_host_repository_release": "focal"}, "linux/ubuntu focal"),
        ("dnf", "ID=other;VERSION_ID=9.1", {"metax_platform": "rhel"}, "centos/9/"),
        ("dnf", "ID=other;VERSION_ID=2.0", {"metax_platform": "openEuler"}, "centos/8/"),
        ("dnf", "ID=anolis;VERSION_ID=23", {"metax_platform": "rhel"}, "centos/9/"),
        ("apt dnf", UOS, {"metax_platform": "rpm", "docker_host_repository_release": "8"}, "centos/8/"),
    ],
)
def test_what_the_user_states(tools, fields, variables, expected):
    assert expected in repository(tools, fields, **variables)


@pytest.mark.parametrize(
    ("tools", "fields", "variables", "cause"),
    [
        ("", "ID=centos;VERSION_ID=7", {}, "not supported"),
        ("", "ID=centos;VERSION_ID=7", {"metax_platform": "rpm"}, "not supported"),
        ("dnf", "ID=centos;VERSION_ID=7", {}, "not supported"),
        ("dnf", "ID=tencentos;ID_LIKE=rhel;VERSION_ID=2.6", {}, "not supported"),
        ("dnf", "ID=tencentos;VERSION_ID=2.6", {"metax_platform": "rhel"}, "docker_host_repository_release"),
        ("", "ID=sles;VERSION_ID=15", {}, "neither apt nor dnf"),
        ("dnf", ROCKY, {"metax_platform": "deb"}, "has no apt"),
        ("dnf", UOS, {"docker_host_source": "distribution"}, "docker_host_packages"),
    ],
)
def test_a_refusal_names_the_system(tools, fields, variables, cause):
    with pytest.raises(Refusal, match=f"Their OS.*{cause}"):
        plan(tools, fields, **variables)


def test_an_unknown_system_needs_no_release_for_its_driver_or_its_own_docker():
    node = host({"ID": "other"}, driver={"installed": False, "loaded": False})
    assert plans.plan("metax_driver", node).arguments["install"].arguments["manager"] == "apt"
    assert plan("apt", UOS, docker_host_source="distribution").work == ["install docker.io"]


def test_a_repository_file_stays_where_the_release_is_unknown():
    assert plan("apt", UOS, node={"files": {"/etc/apt/sources.list.d/gpufleet-docker.list": "0"}}).work == []


def test_os_release_as_people_edit_it():
    text = "\ufeffID='uos'\r\n# ID=x\n  VERSION_ID=20  # ours\nNAME=\"Their #1\" \n"
    assert parse_os_release(text) == {"ID": "uos", "VERSION_ID": "20", "NAME": "Their #1"}


@pytest.mark.parametrize(
    ("programs", "dpkg_status", "found"),
    [
        ("apt-get dpkg-query rpm", "Package: bash", ["apt"]),
        ("dnf5 rpm", "", ["dnf"]),
        ("apt-get dpkg-query dnf", "Package: bash", ["apt", "dnf"]),
        ("apt-get dpkg-query dnf", "", ["dnf", "apt"]),
        ("yum rpm", "", []),
    ],
)
def test_the_family_is_that_of_the_tools_and_their_database(programs, dpkg_status, found, tmp_path, monkeypatch):
    monkeypatch.setattr(_installed, "which", lambda name: name if name in programs.split() else None)
    monkeypatch.setattr(_installed, "DPKG_STATUS", tmp_path / "status")
    _installed.DPKG_STATUS.write_text(dpkg_status)
    assert _installed.managers() == found
