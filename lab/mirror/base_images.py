"""Stand-ins for UBI9 and MetaX's release images: Debian, dressed to differ where a build would notice."""

import gzip
import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
import urllib.request
from pathlib import Path
from typing import Any

from . import INPUTS, LAB, run, swift_standin, write_files
from .os_repositories import UBI_TOOLS
from .packaging import DEB_ARCH
from .private import ADDRESS
from .sources import CU_BRIDGE_TOOLS
from .wheels import GENERAL, PLUGIN_WHEELS, VENDOR

REGISTRY = "http://127.0.0.1:5000"
TRAINER_SITE = "usr/local/lib/python3.13/dist-packages"
MEDIA = "application/vnd.docker"
# Image: what is installed in its /opt/conda.
RELEASE_IMAGES = {
    "ms-swift:3.10.3-maca.ai3.3.0.16-torch2.6-py310-ubuntu22.04-amd64": [
        "torch==2.6.0+metax.standin",
        "torchvision==0.0+metax.standin",
    ],
    "ms-swift:4.0.4-maca.ai3.5.3.5-torch2.8-py312-ubuntu22.04-amd64": PLUGIN_WHEELS["v0.17.0"],
    "sglang:0.5.10-maca.ai3.7.1.12-torch2.8-py312-ubuntu22.04-amd64": PLUGIN_WHEELS["v0.20.0"],
    "ms-swift:4.4.3-maca.ai3.8.0.109-torch2.10-py312-ubuntu22.04-amd64": [*PLUGIN_WHEELS["v0.22.0"], "ms-swift==4.4.3"],
    "not-metax:1": ["torch==2.13.0"],
    "vllm-metax:0.22.0-maca.ai3.8.0.5-torch2.10-py312-ubuntu22.04-amd64": [
        *PLUGIN_WHEELS["v0.22.0"],
        "mcoplib==0.4.7+maca3.8.0.23.torch2.10",
    ],
}
# This peft is older than any lock's and has no suffix, like a package that a vendor has patched in place.
COMMON_WHEELS = """pip==25.2 setuptools==79.0.1 wheel==0.45.1 packaging==25.0 numpy==1.26.4 transformers==5.12.1 torchao
    peft==0.17.0""".split()


def _send(method: str, url: str, body: bytes, content_type: str = "application/octet-stream") -> Any:
    return urllib.request.urlopen(
        urllib.request.Request(url, body, {"Content-Type": content_type}, method=method), timeout=120
    )


def _push_blob(repository: str, data: bytes, media_type: str) -> dict[str, object]:
    digest = "sha256:" + hashlib.sha256(data).hexdigest()
    location = _send("POST", f"{REGISTRY}/v2/{repository}/blobs/uploads/", b"").headers["Location"]
    _send("PUT", f"{location}&digest={digest}", data)
    return {"mediaType": f"{MEDIA}.{media_type}", "size": len(data), "digest": digest}


class Pusher:
    def __init__(self) -> None:
        self.rootfs = (INPUTS / "rootfs.tar.gz").read_bytes()
        self.rootfs_id = hashlib.sha256(gzip.decompress(self.rootfs)).hexdigest()

    def push(self, reference: str, overlay: Path) -> None:
        repository, tag = reference.split(":")
        overlay.chmod(0o755)
        top = subprocess.run(["tar", "-C", overlay, "-c", "."], capture_output=True, timeout=120, check=True).stdout
        layer_ids = [f"sha256:{digest}" for digest in (self.rootfs_id, hashlib.sha256(top).hexdigest())]
        config = {
            "architecture": DEB_ARCH,
            "os": "linux",
            "config": {"Env": ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"], "Cmd": ["bash"]},
            "rootfs": {"type": "layers", "diff_ids": layer_ids},
            "history": [{"created_by": "lab stand-in"}] * 2,
        }
        layers = (self.rootfs, gzip.compress(top, 1))
        manifest = {
            "schemaVersion": 2,
            "mediaType": f"{MEDIA}.distribution.manifest.v2+json",
            "config": _push_blob(repository, json.dumps(config).encode(), "container.image.v1+json"),
            "layers": [_push_blob(repository, layer, "image.rootfs.diff.tar.gzip") for layer in layers],
        }
        url = f"{REGISTRY}/v2/{repository}/manifests/{tag}"
        _send("PUT", url, json.dumps(manifest).encode(), str(manifest["mediaType"]))


def _without(*paths: str) -> dict[str, str]:
    return {str(Path(path).with_name(f".wh.{Path(path).name}")): "" for path in paths}


def _ubi(overlay: Path) -> None:
    tools = [f"usr/bin/{name}" for name in (*UBI_TOOLS, "apt", "apt-get")]
    files = {
        "etc/os-release": 'NAME="Red Hat Enterprise Linux"\nID=rhel\nVERSION_ID="9.6"\n',
        "etc/dnf/vars/releasever": "9\n",
        "etc/yum.repos.d/ubi.repo": "[ubi]\nname=UBI\nbaseurl=https://ubi.invalid/\n",
    }
    write_files(overlay, files | _without(*tools, "usr/lib/python3.13/EXTERNALLY-MANAGED"))


def _system_images(pusher: Pusher) -> None:
    """The nodes' two systems, as Docker Hub has them, but with the lab's repositories."""
    debian = {"etc/apt/sources.list": f"deb [trusted=yes] http://{ADDRESS}/os/deb stable main\n"}
    rocky = {"etc/yum.repos.d/os.repo": f"[os]\nname=OS\nbaseurl=http://{ADDRESS}/os/rpm/\ngpgcheck=0\n"}
    for reference, files in {
        "library/debian:13": debian | _without("usr/bin/dnf", "usr/bin/python3"),
        "rockylinux/rockylinux:9": rocky | _without("usr/bin/apt-get"),
    }.items():
        with tempfile.TemporaryDirectory() as overlay:
            write_files(Path(overlay), files)
            pusher.push(reference, Path(overlay))


def _release_image(overlay: Path, wheels: list[str]) -> None:
    conda = Path("/opt/conda")
    run("python3", "-m", "venv", "--without-pip", conda)
    folders = [f"--find-links={folder}" for index in (GENERAL, VENDOR) for folder in index.iterdir()]
    run(
        "pip", "--python", conda / "bin/python", "install", "--no-index", "--no-deps", "--no-compile", *folders, *wheels
    )
    (overlay / "opt").mkdir()
    shutil.move(conda, overlay / "opt")
    site = "opt/conda/lib/python3.13/site-packages"
    rootfs_status = run("tar", "-xzOf", INPUTS / "rootfs.tar.gz", "--occurrence", "./var/lib/dpkg/status")
    files = {
        "var/lib/dpkg/status": re.sub(r"(?ms)^Package: git\n.*?\n\n", "", rootfs_status),
        "etc/apt/sources.list": "deb http://ubuntu.invalid/ubuntu jammy main\n",
        "etc/pip.conf": "[global]\nindex-url = https://pypi.invalid/simple\n",
        "workspace/ms-swift/left-by-the-base": "",
        f"{site}/vllm_metax/patch.py": "",
        **{f"opt/maca/tools/cu-bridge/{name}": text for name, text in CU_BRIDGE_TOOLS.items()},
    }
    write_files(overlay, files | _without("usr/bin/git", "usr/bin/dnf"))


def _trainer_image(overlay: Path) -> None:
    site, program = TRAINER_SITE, "#!/usr/bin/python3\nfrom swift.cli import main\nmain()\n"
    files = {
        **swift_standin(f"{site}/swift"),
        **dict.fromkeys(("usr/local/bin/swift", "usr/local/bin/megatron"), program),
        f"{site}/ms_swift-4.4.2.dist-info/METADATA": "Metadata-Version: 2.1\nName: ms_swift\nVersion: 4.4.2\n",
        "workspace/ms-swift/examples/train/full/train.sh": "swift sft\n",
    }
    write_files(overlay, files)
    (overlay / "usr/local/bin/python").symlink_to("/usr/bin/python3")
    run("unzip", "-q", *INPUTS.glob("wheels/pyyaml-*"), "-d", overlay / site)


def publish() -> None:
    registry = subprocess.Popen(["docker-registry", "serve", LAB / "mirror/registry.yml"], stdout=subprocess.DEVNULL)
    try:
        run("curl", "--silent", "--retry", "10", "--retry-connrefused", "--retry-delay", "1", f"{REGISTRY}/v2/")
        pusher = Pusher()
        _system_images(pusher)
        with tempfile.TemporaryDirectory() as overlay:
            _ubi(Path(overlay))
            pusher.push("ubi9/ubi:9.6", Path(overlay))
        with tempfile.TemporaryDirectory() as overlay:
            (Path(overlay) / "usr/bin").mkdir(parents=True)
            shutil.copy("/usr/bin/docker-registry", f"{overlay}/usr/bin/registry")
            pusher.push("library/registry:2.8.3", Path(overlay))
        with tempfile.TemporaryDirectory() as overlay:
            # Incompressible, so that a slow pull can be interrupted.
            (Path(overlay) / "ballast").write_bytes(os.urandom(8 << 20))
            pusher.push("lab/ballast:1", Path(overlay))
        with tempfile.TemporaryDirectory() as overlay:
            _trainer_image(Path(overlay))
            pusher.push("lab/swift:1", Path(overlay))
            torch = next((VENDOR / "torch").glob("torch-2.10.*"))
            run("unzip", "-q", torch, "-d", Path(overlay) / TRAINER_SITE)
            pusher.push("lab/swift:torch", Path(overlay))
        for name, wheels in RELEASE_IMAGES.items():
            with tempfile.TemporaryDirectory() as overlay:
                _release_image(Path(overlay), COMMON_WHEELS + wheels)
                pusher.push(f"opensource/public-ai-release/maca/{name}", Path(overlay))
    finally:
        registry.terminate()
        registry.wait(30)
