"""The lab's images, made without a registry and cached as archives under the hash of their inputs."""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from itertools import groupby, zip_longest
from pathlib import Path

from docker import DockerClient

from . import CACHE, LABEL, NAME, SOURCE, LabError

DEBIAN_MIRROR = os.environ.get("LAB_DEBIAN_MIRROR", "http://deb.debian.org/debian")
# One root file system serves the nodes, the mirror and the stand-in base images.
BASE_PACKAGES = "ca-certificates,cmake,curl,dnf,git,make,procps,python3,python3-pip,python3-venv,rpm,unzip"
# Debian's other suites, with what their nodes have from the start. The mirror offers trixie's Docker alone.
SUITE_PACKAGES = {
    "bullseye": "ca-certificates,curl,docker.io,make,procps,python3,python3-requests",
    "forky": "ca-certificates,curl,dnf5,docker-buildx,docker-cli,docker.io,procps,python3",
}
# The mirror offers each package that it has in the versions of the locks too.
LOCKS = SOURCE.parent / "plugins/plugin_utils/_image/data/locks"
LOCKED = sorted({line for path in LOCKS.glob("*/*.txt") for line in path.read_text().splitlines() if "==" in line})
REAL_WHEELS = ["build==1.3.0", "packaging==25.0", "pip==25.2", "setuptools==79.0.1", "uv==0.13.15", "wheel==0.45.1"]
# Swift reads its configuration files with it.
REAL_WHEELS += ["pyyaml==6.0.3"]
REAL_WHEELS += [
    pin
    for pin in LOCKED
    if pin.split("==")[0] in ("build", "packaging", "pip", "pyproject-hooks", "setuptools", "wheel")
]


def _tag(name: str, inputs: Iterable[str | Path]) -> str:
    digest = hashlib.sha256()
    for item in inputs:
        if isinstance(item, str):
            digest.update(item.encode())
            continue
        for path in sorted(item.rglob("*")) if item.is_dir() else [item]:
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(path.name.encode() + path.read_bytes())
    return f"{NAME}/{name}:{digest.hexdigest()[:12]}"


def _cached(client: DockerClient, tag: str, make: Callable[[Path], None]) -> str:
    if client.images.list(tag):
        return tag
    name, version = tag.split("/")[1].split(":")
    archive = CACHE / f"{name}-{version}.tar"
    if archive.exists():
        with archive.open("rb") as data:
            client.images.load(data)
        return tag
    print(f"Making {tag} (cached for later runs)", flush=True)
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch))
    for stale in CACHE.glob(f"{name}-*"):
        stale.unlink()
    partial = archive.with_suffix(".partial")
    with partial.open("wb") as out:
        out.writelines(client.images.get(tag).save(named=tag))
    partial.rename(archive)
    return tag


def _run(*argv: str) -> None:
    done = subprocess.run(argv, capture_output=True, text=True, timeout=1800, check=False)
    if done.returncode:
        raise LabError(f"{argv[0]} failed:\n{(done.stdout + done.stderr)[-3000:]}")


def _build(client: DockerClient, tag: str, context: Path, network: str, **args: str) -> None:
    output = ""
    proxies = {name: os.environ[name] for name in ("http_proxy", "https_proxy", "no_proxy") if name in os.environ}
    for event in client.api.build(
        path=str(context), tag=tag, buildargs=args | proxies, network_mode=network, forcerm=True, rm=True, decode=True
    ):
        output += event.get("stream", "")
        if "error" in event:
            raise LabError(f"Building {tag} failed:\n{output[-4000:]}\n{event['error']}")


BASE = _tag("base", [BASE_PACKAGES, DEBIAN_MIRROR, "zh_CN"])
NODE = _tag("node", [BASE, SOURCE / "node" / "Dockerfile"])
TOOLS = _tag("tools", [BASE, SOURCE / "mirror" / "tools.Dockerfile", *REAL_WHEELS])


def _bootstrapped(client: DockerClient, tag: str, suite: str, packages: str) -> str:
    def make(scratch: Path) -> None:
        archive = scratch / "rootfs.tar"
        _run(
            "mmdebstrap",
            "--variant=minbase",
            f"--include={packages}",
            "--keyring=/usr/share/keyrings/debian-archive-keyring.gpg",
            '--aptopt=Acquire::Check-Valid-Until "false"',
            '--aptopt=Acquire::Check-Date "false"',
            "--dpkgopt=force-unsafe-io",
            *(f"--dpkgopt=path-exclude=/usr/share/{folder}/*" for folder in ("doc", "man", "locale", "info")),
            "--dpkgopt=path-include=/usr/share/locale/zh_CN/*",
            suite,
            str(archive),
            f"deb {DEBIAN_MIRROR} {suite} main",
        )
        repository, version = tag.split(":")
        client.api.import_image_from_file(str(archive), repository, version, changes=[f"LABEL {LABEL}=1"])

    return _cached(client, tag, make)


def _base(client: DockerClient) -> str:
    return _bootstrapped(client, BASE, "trixie", BASE_PACKAGES)


def node(client: DockerClient) -> str:
    return _cached(client, NODE, lambda _: _build(client, NODE, SOURCE / "node", "host", BASE=_base(client)))


def suite_node(client: DockerClient, suite: str) -> str:
    packages = SUITE_PACKAGES[suite]
    base = _tag(f"{suite}-base", [packages, DEBIAN_MIRROR])
    tag = _tag(f"{suite}-node", [base, SOURCE / "node" / "Dockerfile"])

    def make(_scratch: Path) -> None:
        _build(client, tag, SOURCE / "node", "host", BASE=_bootstrapped(client, base, suite, packages))

    return _cached(client, tag, make)


def extended_node(client: DockerClient, name: str) -> str:
    """By the Dockerfile in the folder of that name."""
    tag = _tag(name, [NODE, SOURCE / name / "Dockerfile"])
    return _cached(client, tag, lambda _: _build(client, tag, SOURCE / name, "host", NODE=node(client)))


def _tools(client: DockerClient) -> str:
    def make(scratch: Path) -> None:
        shutil.copy(SOURCE / "mirror" / "tools.Dockerfile", scratch / "Dockerfile")
        # Fetched outside the build, where pip has this machine's index and certificates.
        options = ["--only-binary=:all:", "--no-deps", "--python-version=3.13", f"--dest={scratch}/wheels"]
        # One call takes only one version of a package.
        versions = [list(pins) for _name, pins in groupby(sorted(set(REAL_WHEELS)), lambda pin: pin.split("==")[0])]
        for pins in zip_longest(*versions):
            _run(sys.executable, "-m", "pip", "download", *options, *filter(None, pins))
        _build(client, TOOLS, scratch, "host", BASE=_base(client))

    return _cached(client, TOOLS, make)


def mirror(client: DockerClient) -> str:
    parts = [SOURCE / name for name in ("mirror", "sim", "standins")]
    # The stand-in header packages are named after the running kernel.
    tag = _tag("mirror", [TOOLS, platform.release(), *parts, *LOCKED])

    def make(scratch: Path) -> None:
        for part in parts:
            shutil.copytree(part, scratch / "lab" / part.name, ignore=shutil.ignore_patterns("__pycache__"))
        (scratch / "lab" / "locked.txt").write_text("\n".join(LOCKED))
        shutil.copy(SOURCE / "mirror" / "Dockerfile", scratch)
        _build(client, tag, scratch, "none", TOOLS=_tools(client))

    return _cached(client, tag, make)


def remove(client: DockerClient) -> None:
    # A container that a test made from one of these images has inherited its label.
    for container in client.containers.list(all=True, filters={"label": LABEL}):
        container.remove(force=True, v=True)
    for image in client.images.list(filters={"label": LABEL}):
        for tag in image.tags:
            client.images.remove(tag)
    client.images.prune(filters={"label": LABEL})
