"""Turns one description of a package into a deb or an RPM, and folders of them into repositories."""

import platform
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from . import run, write_files

DEB_ARCH = run("dpkg", "--print-architecture").strip()
RPM_ARCH = platform.machine()
SIGNER = "metax-lab"


@dataclass
class Package:
    name: str
    version: str = "1.0"
    files: dict[str, str] = field(default_factory=dict)
    # Paths in the package, and the real files or folders to put there.
    copies: dict[str, Path] = field(default_factory=dict)
    # Names with the exact version needed, or "" for any.
    depends: dict[str, str] = field(default_factory=dict)
    recommends: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    after_install: str = ""
    before_removal: str = ""

    def unpack_to(self, root: Path) -> None:
        root.mkdir()
        write_files(root, self.files)
        for name, source in self.copies.items():
            target = root / name.lstrip("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
            else:
                shutil.copy(source, target)


def _build_deb(package: Package, folder: Path) -> None:
    depends = [f"{name} (= {version})" if version else name for name, version in package.depends.items()]
    fields = {
        "Package": package.name.lower(),
        "Version": package.version,
        "Architecture": DEB_ARCH,
        "Maintainer": SIGNER,
        "Depends": ", ".join(depends),
        "Recommends": ", ".join(package.recommends),
        "Conflicts": ", ".join(package.conflicts),
        "Description": "lab stand-in",
    }
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch) / "root"
        package.unpack_to(root)
        control = "".join(f"{key}: {value}\n" for key, value in fields.items() if value)
        write_files(root, {"DEBIAN/control": control, "DEBIAN/postinst": f"#!/bin/sh\n{package.after_install}\n"})
        write_files(root, {"DEBIAN/prerm": f"#!/bin/sh\n{package.before_removal}\n"})
        # The dpkg of Debian 11 cannot read zstd.
        run("dpkg-deb", "-Zgzip", "-z1", "--build", root, folder)


def _build_rpm(package: Package, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root, spec = Path(scratch) / "root", Path(scratch) / "package.spec"
        package.unpack_to(root)
        files = [f'"/{path.relative_to(root)}"' for path in root.rglob("*") if path.is_symlink() or path.is_file()]
        lines = [
            "%global __os_install_post %{nil}",
            "%global debug_package %{nil}",
            "%global _build_id_links none",
            "%global _binary_payload w1.zstdio",
            f"Name: {package.name}\nVersion: {package.version}\nRelease: 1",
            "Summary: lab stand-in\nLicense: none\nAutoReqProv: no",
            *(f"Requires: {name}" + (f" = {version}" if version else "") for name, version in package.depends.items()),
            *(f"Recommends: {name}" for name in package.recommends),
            *(f"Conflicts: {name}" for name in package.conflicts),
            f"%description\nlab stand-in\n%install\ncp -a {root}/. %{{buildroot}}/",
            # Through Lua, since a node's RPM database knows no /bin/sh.
            f"%post -p <lua>\nos.execute([==[{package.after_install}]==])" if package.after_install else "",
            f"%preun -p <lua>\nos.execute([==[{package.before_removal}]==])" if package.before_removal else "",
            "%files",
            *files,
        ]
        spec.write_text("\n".join(lines) + "\n")
        run("rpmbuild", "-bb", f"--define=_topdir {scratch}", f"--define=_rpmdir {folder}", spec)


def create_signing_key() -> None:
    run("gpg", "--batch", "--passphrase", "", "--quick-generate-key", SIGNER, "rsa2048", "sign", "never")


def export_key(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    run("gpg", "--armor", "--output", path, "--export", SIGNER)


def apt_repository(
    root: Path, suite: str, component: str, packages: Iterable[Package], real: Iterable[Path] = ()
) -> None:
    (root / "pool").mkdir(parents=True)
    for package in packages:
        _build_deb(package, root / "pool")
    for number, deb in enumerate(real):
        (root / "pool" / f"{deb.name.split('_')[0]}_{number}.deb").symlink_to(deb)
    dist = root / "dists" / suite
    index = run("apt-ftparchive", "packages", "pool", cwd=root)
    write_files(dist, {f"{component}/binary-{DEB_ARCH}/Packages": index})
    fields = {"Suite": suite, "Codename": suite, "Components": component, "Architectures": DEB_ARCH}
    options = [f"-oAPT::FTPArchive::Release::{key}={value}" for key, value in fields.items()]
    write_files(dist, {"Release": run("apt-ftparchive", *options, "release", dist)})
    run("gpg", "--clearsign", "--output", dist / "InRelease", dist / "Release")


def yum_repository(root: Path, packages: Iterable[Package], signed: bool = False) -> None:
    root.mkdir(parents=True)
    for package in packages:
        _build_rpm(package, root)
    if signed:
        run("rpmsign", f"--define=_gpg_name {SIGNER}", "--addsign", *root.rglob("*.rpm"))
    run("createrepo_c", root)
