import hashlib
import platform
import re

from lab import MIRROR_ADDRESS
from tests.support import stages
from tests.support.fleet import from_mirror, node, play, run, sh


def entry(path, folder=None):
    """By its address or, with a folder, as a file on the controller."""
    data, src = from_mirror(path), f"http://{MIRROR_ADDRESS}/{path}"
    if folder:
        src = folder / path.rpartition("/")[2]
        src.write_bytes(data)
    return {"src": str(src), "sha256": hashlib.sha256(data).hexdigest()}


def run_file(release, folder=None):
    return entry(f"metax/metax-driver-{release}-deb-{platform.machine()}.run", folder)


def loaded(name):
    return sh(name, "cat /sys/module/metax/version")


def test_a_run_file_installs_on_a_noexec_tmp_but_not_with_a_wrong_checksum(tmp_path):
    stages.bare("runfile")
    sh("runfile", "mount -o remount,noexec /tmp")
    for source in (run_file("3.8.0.10", tmp_path), run_file("3.8.0.10")):
        refused = run("--limit=runfile", "--tags=driver", metax_driver_files=[source | {"sha256": "0" * 64}])
        assert (refused.code, "checksum" in refused.rows["runfile"].text) == (2, True)
    assert not node("runfile").file("/opt/mxdriver").exists
    for changes in (True, False):
        outcome = run("--limit=runfile", "--tags=driver", metax_driver_files=[run_file("3.8.0.10")])
        assert (outcome.code, bool(outcome.changes), loaded("runfile")) == (0, changes, "3.9.10")


def test_without_the_old_installer_a_change_needs_consent(tmp_path):
    stages.bare("runfile")
    assert run("--limit=runfile", "--tags=driver", metax_driver_files=[run_file("3.8.0.10")]).code == 0
    newer = {"metax_driver_files": [run_file("3.9.0.14", tmp_path)]}
    sh("runfile", "rm -r /var/lib/metax-fleet/drivers /var/lib/metax-fleet/driver.json")
    refused = play("upgrade_driver", "--limit=runfile", **newer)
    assert (refused.code, "no way back" in refused.rows["runfile"].text, loaded("runfile")) == (2, True, "3.9.10")
    assert play("upgrade_driver", "--limit=runfile", metax_driver_one_way=True, **newer).code == 0
    assert loaded("runfile") == "3.10.14"
    assert play("upgrade_driver", "--limit=runfile", metax_driver_files=[run_file("3.8.0.10")]).code == 0
    assert loaded("runfile") == "3.9.10"


def test_local_packages_install_without_the_vendors_repository(tmp_path):
    stages.bare("local")
    pool = "metax/r/metax-driver-ubuntu/pool/"
    names = re.findall(r'href="(\S+_(?:3\.8\.0|3\.8\.0\.10|3\.9\.10)_\S+)"', from_mirror(pool).decode())
    files = [entry(pool + name, tmp_path) for name in names]
    assert run("--limit=local", "--tags=driver", metax_driver_files=files).code == 0
    assert (loaded("local"), sh("local", "find /etc/apt -name 'gpufleet-*'")) == ("3.9.10", "")
