import base64

import pytest

from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._base._versions import newest_of_release
from plugins.module_utils._packages import _package_holds
from plugins.module_utils._packages._package_managers import Transaction, parse_apt_simulation, parse_dnf_transaction
from plugins.module_utils._packages._packages import binary_key, check_transaction, files_on_trial


def test_apt_simulation():
    text = "Remv runc [1.1]\nInst docker.io [20.10] (26.1 Debian [amd64])\nInst libx:i386 (1 Debian [i386])\nConf libx"
    assert parse_apt_simulation(text) == Transaction(["libx"], ["docker.io"], ["runc"])


def test_dnf_transaction():
    text = """ Package Arch Version
Installing:
 containerd.io  x86_64  1.7  docker  40 M
     replacing  runc.x86_64 4:1.1.12-1.el9
Installing dependencies:
 a-name-so-long-that-the-line-wraps
                x86_64  1    os      1 k
Upgrading:
 docker-ce      x86_64  27   docker  20 M
Removing dependent packages:
 podman         x86_64  4    @os     9 M

Transaction Summary
 Install 2 Packages"""
    installs = ["containerd.io", "a-name-so-long-that-the-line-wraps"]
    assert parse_dnf_transaction(text) == Transaction(installs, ["docker-ce"], ["runc", "podman"])


def test_in_dnf_5_the_old_version_of_an_upgrade_is_no_removal():
    """Written after dnf 5's layout; it is no capture."""
    text = """Package          Arch   Version Repository   Size
Upgrading:
 metax-driver    x86_64 3.9.0-1 metax     1.0 KiB
   replacing metax-driver x86_64 3.8.0-1 metax 1.0 KiB
Installing:
 docker-ce       x86_64 28.0-1  docker   90.0 MiB
   replacing containerd.io x86_64 1.7-1 os 9.0 MiB

Transaction Summary:
 Installing:         1 package"""
    assert parse_dnf_transaction(text) == Transaction(["docker-ce"], ["metax-driver"], ["containerd.io"])


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        (Transaction(removes=["podman"]), "remove the conflicting podman"),
        (Transaction(upgrades=["containerd.io"]), "change containerd.io"),
        (Transaction(installs=["linux-image-6.8.0"]), "change linux-image"),
        (Transaction(installs=["mxgvm"]), "bring in mxgvm"),
    ],
)
def test_harmful_transactions_are_refused(plan, cause):
    with pytest.raises(Refusal, match=cause):
        check_transaction(plan, ["thing"], ["mxgvm"])


@pytest.mark.parametrize(("wanted", "chosen"), [("3.8.0", "3.8.0.10-1"), ("3.8.0.9", "3.8.0.9-1"), ("3.8.2", None)])
def test_a_release_is_matched_by_whole_fields(wanted, chosen):
    assert newest_of_release(["3.8.0.9-1", "3.8.0.10-1", "3.8.20.1-1", "3.9.0.1-1"], wanted) == chosen


def test_keys_are_stored_binary_and_a_login_page_is_no_key():
    key = b"\x99" + bytes(range(100))
    armoured = (
        b"-----BEGIN PGP PUBLIC KEY BLOCK-----\r\nVersion: 1\r\n\r\n%s=abcd\r\n-----END PGP" % base64.encodebytes(key)
    )
    assert binary_key(armoured) == binary_key(key) == key
    with pytest.raises(ValueError, match="not an OpenPGP"):
        binary_key(b"<html>")


def test_files_go_back_when_the_repository_fails(tmp_path):
    (tmp_path / "old").write_bytes(b"before")
    with pytest.raises(Refusal), files_on_trial({str(tmp_path / name): b"after" for name in ("old", "new")}):
        raise Refusal("dead", "mend")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"old": b"before"}


@pytest.mark.parametrize(
    "conf", ["", "[main]\ngpgcheck=1\n[x]\nexcludepkgs=y\n", "[main]\nexcludepkgs = kernel* a\nbest=1"]
)
def test_a_dnf_hold_keeps_the_rest_of_the_file(conf):
    names = [*_package_holds.excluded(conf), "metax-driver"]
    changed = _package_holds.with_excluded(conf, names)
    assert _package_holds.excluded(changed) == names
    assert "y" not in names
    assert {line for line in conf.splitlines() if "kernel" not in line} <= set(changed.splitlines())
