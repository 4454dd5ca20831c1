"""apt 2.2 and dnf 5 differ from their successor and predecessor in options and output."""

from tests.support import stages
from tests.support.fleet import play, run, sh

NODES = ["old-apt", "dnf5"]
BOTH = f"--limit={','.join(NODES)}"


def loaded():
    return {sh(name, "cat /sys/module/metax/version") for name in NODES}


def test_a_release_is_held_changed_and_restored():
    stages.bare(*NODES)
    assert run(BOTH, "--tags=driver", metax_driver_version="3.8.0").code == 0
    sh("old-apt", "apt-get -q update && apt-get -qy dist-upgrade")
    sh("dnf5", "dnf -qy upgrade")
    assert {sh(name, "modinfo -F version metax") for name in NODES} == {"3.9.10"}

    for release, module in {"3.9.0": "3.10.14", "3.7.0": "3.8.23"}.items():
        assert (play("upgrade_driver", BOTH, metax_driver_version=release).code, loaded()) == (0, {module})
    for name in NODES:
        assert play("upgrade_driver", f"--limit={name}", metax_driver_version="3.9.1").states == {name: "reverted"}
    assert loaded() == {"3.8.23"}
