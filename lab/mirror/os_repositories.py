"""The apt and yum repositories: the vendor's, Docker's and the distribution's."""

import platform
import re
import shutil
import tempfile
from pathlib import Path

from . import INPUTS, LAB, WWW, run, write_files
from .packaging import RPM_ARCH, Package, apt_repository, create_signing_key, export_key, yum_repository

KERNEL = platform.release()
# Driver release: kernel module version. The newest is ahead of every image, so that pinning is put to the test.
DRIVERS = {"3.3.0.4": "3.4.4", "3.5.3.11": "3.6.11", "3.7.0.23": "3.8.23", "3.8.0.10": "3.9.10", "3.9.0.14": "3.10.14"}
DRIVERS["3.9.1.33"] = "3.10.33"
SDKS = ["3.3.0.15", "3.5.3.20", "3.7.0.38", "3.8.0.23", "3.9.0.29"]
SDK_FILES = ["lib/libstatic.a", "lib/maca_kernellib.bc", "mxgpu_llvm/bin/mxcc", "mxgpu_llvm/lib/libcompiler.a"]
LIBGL = {"/usr/lib/libGL.so.1": ""}
UBI_PLACEHOLDERS = (
    "binutils g++ glib2 hostname libibumad libibverbs librdmacm ninja-build numactl-libs openblas openblas-devel "
    "procps-ng python3-pip vim"
)
UBI_TOOLS = ["cmake", "git", "make", "unzip"]
DKMS = '#!/bin/sh\nPYTHONPATH=/opt/lab exec python3 -B -m sim.kernel dkms "$@"\n'
MX_SMI = """#!/usr/bin/python3 -BIS
import sys
sys.path.insert(0, "/opt/mxdriver/lib")
from sim.mx_smi import main
main()
"""
# Like the vendor's, this script succeeds even when it could build no module.
BUILD_MODULE = "dkms install metax-linux/{version} || echo the module could not be built"
BROKEN_MODULE = "3.10.33"
DKMS_CONF = """PACKAGE_NAME=metax-linux
PACKAGE_VERSION={version}
BUILT_MODULE_NAME[0]=metax
DEST_MODULE_LOCATION[0]=/extra
AUTOINSTALL=yes
"""


def _module_sources(version: str) -> dict[str, str]:
    flaw = "#error this release does not compile\n" if version == BROKEN_MODULE else ""
    files = {
        "metax.c": flaw + (LAB / "standins/metax.c").read_text(),
        "Makefile": f"obj-m := metax.o\nccflags-y := -DVERSION='\"{version}\"'\n",
        "dkms.conf": DKMS_CONF.format(version=version),
    }
    return {f"/usr/src/metax-linux-{version}/{name}": text for name, text in files.items()}


def _tools(release: str) -> Package:
    return Package("mxsmt", release, {"/opt/mxdriver/bin/mx-smi": MX_SMI}, {"/opt/mxdriver/lib/sim": LAB / "sim"})


def _driver(module_package: str) -> list[Package]:
    packages = [Package("mxgvm", "3.0.26")]
    for release, module in DRIVERS.items():
        short = release.rpartition(".")[0]
        parts = {module_package: module, "mxfw": short, "mxsmt": short}
        scripts = {
            "after_install": BUILD_MODULE.format(version=module),
            "before_removal": f"dkms remove metax-linux/{module} --all || true",
        }
        packages += [
            Package("metax-driver", release, depends=parts, recommends=["mxgvm"]),
            Package(module_package, module, _module_sources(module), **scripts),  # type: ignore[arg-type]
            Package("mxfw", short),
            _tools(short),
        ]
    return packages


def _run_file(release: str) -> None:
    """A Makeself archive that registers no package. Whether the vendor's does is unknown."""
    installer = (
        '#!/bin/sh\n[ "$1" = -f ] || { echo "Proceed? no answer"; exit 1; }\nrm -rf /usr/src/metax-linux-*\n'
        f"cp -r --preserve=mode opt usr /\n{BUILD_MODULE.format(version=DRIVERS[release])}\n"
    )
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch) / "root"
        _tools(release).unpack_to(root)
        write_files(root, {"mxdriver-install.sh": installer, **_module_sources(DRIVERS[release])})
        run("makeself", root, WWW / f"metax/metax-driver-{release}-deb-{RPM_ARCH}.run", "lab", "./mxdriver-install.sh")


def _sdk() -> list[Package]:
    packages = []
    for version in SDKS:
        short = version.rpartition(".")[0]
        names = [f"mcflashattn_{short}", f"mcflashinfer_{short}", f"mxreport-{short}", f"mccltests-{short}"]
        parts = [Package(name, version, {f"/opt/maca/lib/{name}.standin": ""}) for name in names]
        files = {"/opt/maca/Version.txt": f"Version:{version}\n"} | {f"/opt/maca/{path}": "" for path in SDK_FILES}
        packages += [*parts, Package("maca_sdk", version, files, depends={part.name: "" for part in parts})]
        packages += [Package(f"{name}_{short}", version) for name in ("mctlass", "mctlassEx")]
    return packages


def _unpacked(scratch: Path, *debs: str) -> Path:
    root = scratch / debs[0]
    for name in debs:
        run("dpkg-deb", "--extract", next((INPUTS / "debs").glob(f"{name}_*")), root)
    shutil.rmtree(root / "usr/share/doc")
    return root


def _docker(scratch: Path, start: bool) -> list[Package]:
    """Debian's real binaries under the names of Docker's own packages. Only Docker's debs start the engine."""
    setup = "groupadd -f docker; systemctl daemon-reload" + ("; systemctl enable --now docker" if start else "")
    return [
        Package("containerd.io", "1.7.24", copies={"/": scratch / "containerd"}, conflicts=["containerd", "runc"]),
        Package("docker-ce-cli", "26.1.5", copies={"/": scratch / "docker-cli"}, conflicts=["docker-cli"]),
        Package("docker-buildx-plugin", "0.13.1", copies={"/": scratch / "docker-buildx"}),
        Package(
            "docker-ce",
            "26.1.5",
            copies={"/usr": scratch / "docker.io/usr"},
            depends={"containerd.io": "", "docker-ce-cli": ""},
            conflicts=["docker.io"],
            after_install=setup,
        ),
    ]


def _createrepo() -> Package:
    """The real program, with the libraries that the stand-in images lack."""
    paths = ["/usr/bin/createrepo_c", *re.findall(r"=> (/\S+)", run("ldd", "/usr/bin/createrepo_c"))]
    start = '#!/bin/sh\nLD_LIBRARY_PATH=/opt/createrepo exec /opt/createrepo/createrepo_c "$@"\n'
    copies = {f"/opt/createrepo/{Path(path).name}": Path(path) for path in paths}
    return Package("createrepo_c", files={"/usr/bin/createrepo_c": start}, copies=copies)


def _tied() -> list[Package]:
    """As with glibc, a compiler may need a newer library than a node has, whose sibling must then follow it."""
    packages = [Package("tied-compiler", depends={"tied-library": "2.0"})]
    for version in ("1.0", "2.0"):
        packages += [
            Package("tied-library", version),
            Package("tied-sibling", version, depends={"tied-library": version}),
        ]
    return packages


def _distribution(scratch: Path) -> None:
    headers = {f"/usr/lib/modules/{KERNEL}/build/Makefile": ""}
    compilers = [Package("dkms", files={"/usr/sbin/dkms": DKMS}), Package("gcc")]
    debs = sorted((INPUTS / "debs").glob("*.deb"))
    own = [Package(f"linux-headers-{KERNEL}", files=headers), Package("libgl1", files=LIBGL), Package("libglib2.0-0")]
    closure = sorted((INPUTS / "closure").glob("*.deb"))
    apt_repository(WWW / "os/deb", "stable", "main", [*own, *compilers, *_tied()], [*debs, *closure])
    # An older suite must not be offered trixie's libraries as upgrades.
    apt_repository(WWW / "os/deb-bullseye", "stable", "main", [*own, *compilers], debs)
    requests = _unpacked(scratch, *(deb.name.split("_")[0] for deb in debs if deb.name.startswith("python3-")))
    packages = [
        Package(f"kernel-devel-{KERNEL}", files=headers),
        Package("python3-requests", copies={"/": requests}),
        Package("runc"),
        _createrepo(),
        *_tied(),
        Package("mesa-libGL", files=LIBGL),
        *compilers,
        *(Package(name) for name in UBI_PLACEHOLDERS.split()),
        *(Package(name, copies={f"/usr/bin/{name}": Path("/usr/bin") / name}) for name in UBI_TOOLS),
    ]
    yum_repository(WWW / "os/rpm", packages)
    # A distribution mirror that has dropped the running kernel.
    apt_repository(WWW / "os/deb-without-headers", "stable", "main", compilers, debs)


def publish() -> None:
    create_signing_key()
    for path in ("metax/public.gpg.key", "docker/linux/debian/gpg", "docker/linux/centos/gpg"):
        export_key(WWW / path)
    apt_repository(WWW / "metax/r/metax-driver-ubuntu", "stable", "main", _driver("metax-linux-dkms"))
    yum_repository(WWW / f"metax/r/metax-driver-centos-{RPM_ARCH}", _driver("metax-linux"))
    for release in ("3.8.0.10", "3.9.0.14"):
        _run_file(release)
    yum_repository(WWW / f"metax/r/maca-sdk-rpm-{RPM_ARCH}", _sdk())
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for debs in (["containerd", "runc"], ["docker-cli"], ["docker-buildx"], ["docker.io"]):
            _unpacked(scratch, *debs)
        apt_repository(WWW / "docker/linux/debian", "trixie", "stable", _docker(scratch, start=True))
        yum_repository(WWW / f"docker/linux/centos/9/{RPM_ARCH}/stable", _docker(scratch, start=False), signed=True)
        _distribution(scratch)
