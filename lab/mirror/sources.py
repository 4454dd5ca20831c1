"""Stand-in git repositories and cu-bridge archives. They hold the files that a build touches, and fail as the real
ones would when a step is missing or out of order."""

import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from . import WWW, run, swift_standin, write_files
from .wheels import PLUGIN_WHEELS

GIT = Path("/srv/git")
CU_BRIDGE_VERSIONS = ["3.3.0", "3.5.3", "3.7.0", "3.8.0"]
PRE_MAKE = """#!/bin/sh
mkdir -p /root/cu-bridge/CUDA_DIR/bin
printf '#!/bin/sh\\n' >/root/cu-bridge/CUDA_DIR/bin/nvcc
chmod 755 /root/cu-bridge/CUDA_DIR/bin/nvcc
"""
CU_BRIDGE_TOOLS = {"tools/pre_make": PRE_MAKE, "tools/cmake_maca": '#!/bin/sh\nexec "$(dirname "$0")/pre_make"\n'}
NEEDS_METAX_TORCH = "import torch\nassert '+metax' in torch.__version__, 'not the torch of MetaX'\n"


def _project(
    name: str, version: str, package: str, needs: Iterable[str], before: str = "", **more: object
) -> dict[str, str]:
    arguments = {"name": name, "version": version, "packages": [package], "install_requires": list(needs), **more}
    return {
        "pyproject.toml": '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n',
        "setup.py": f"{before}import setuptools\nsetuptools.setup(**{arguments!r})\n",
        f"{package.replace('.', '/')}/__init__.py": "",
    }


def _swift(tag: str) -> dict[str, str]:
    needs = ["transformers>=4.33,<5.13.0", "datasets>=3.0,<4.8.5", "peft", "pyyaml"]
    extras = {} if tag == "v4.0.0" else {"megatron": ["mcore-bridge", "megatron-core>=0.15"]}
    # A later Swift outgrows its line's lock.
    needs += ["peft>=0.19"] * (tag == "v4.4.2")
    scripts = {"console_scripts": ["swift=swift.cli:main", "megatron=swift.cli:main"]}
    return _project("ms_swift", tag[1:], "swift", needs, extras_require=extras, entry_points=scripts) | {
        **swift_standin("swift"),
        "swift/__init__.py": f"# Lab stand-in.\nfrom typing import TYPE_CHECKING\n\n__version__ = {tag[1:]!r}\n",
        "requirements.txt": "\n".join(needs),
        "examples/train/full/train.sh": "swift sft\n",
    }


def _megatron(tag: str) -> dict[str, str]:
    return _project("megatron-core", tag.removeprefix("core_v"), "megatron.core", ["torch", "numpy"]) | {
        "megatron/legacy/fused_kernels/__init__.py": 'COMPILER = "/bin/nvcc"\n'
    }


def _vllm(tag: str) -> dict[str, str]:
    before = f"import os\nassert os.environ['VLLM_TARGET_DEVICE'] == 'empty'\n{NEEDS_METAX_TORCH}"
    needs = ["transformers>=4.56.0", "flashinfer-python", "cupy-cuda12x"]
    build_requirements = "requirements/build.txt" if tag < "v0.20" else "requirements/build/cuda.txt"
    return _project("vllm", f"{tag[1:]}+empty", "vllm", needs, before) | {
        build_requirements: "setuptools\nwheel\ntorch==2.13.0\n",
        "use_existing_torch.py": "import subprocess\n"
        "subprocess.run(\"find requirements -type f | xargs sed -i '/torch/d'\", shell=True, check=True)\n",
    }


def _plugin(tag: str) -> dict[str, str]:
    before = f"import subprocess\nsubprocess.run(['cmake_maca'], check=True)\n{NEEDS_METAX_TORCH}"
    # The real file names the vendor's index. An address that leads nowhere shows whether a build replaces it.
    private = ["--extra-index-url https://vendor.invalid/simple", *PLUGIN_WHEELS[tag]]
    return _project("vllm_metax", tag[1:], "vllm_metax", ["torch"], before) | {
        "vllm_metax/patch.py": "",
        "requirements/build.txt": "setuptools>=77.0.3,<80\nwheel\n",
        "requirements/maca.txt": "-r maca_private.txt\n" + ("numpy<2\n" if tag < "v0.20" else "numpy\n"),
        "requirements/maca_private.txt": "\n".join(private) + "\n",
        "use_existing_metax.py": "open('requirements/maca_private.txt', 'w').close()\n",
    }


def _repository(path: str, tags: Mapping[str, Mapping[str, str]]) -> None:
    bare = GIT / path
    run("git", "init", "--bare", bare)
    for tag, files in tags.items():
        with tempfile.TemporaryDirectory() as tree:
            write_files(Path(tree), files)
            git = ["git", f"--git-dir={bare}", f"--work-tree={tree}", "-c", "user.name=lab", "-c", "user.email=lab@lab"]
            run(*git, "add", "--all")
            run(*git, "commit", "--allow-empty", "--message", tag)
            run(*git, "tag", tag)


def _cu_bridge(version: str) -> None:
    project = "cmake_minimum_required(VERSION 3.10)\nproject(bridge NONE)\n"
    project += "install(DIRECTORY tools DESTINATION . USE_SOURCE_PERMISSIONS)\n"
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch) / f"cu-bridge-{version}"
        write_files(tree, {"CMakeLists.txt": project, **CU_BRIDGE_TOOLS})
        # As in the real archive, nothing is executable.
        for tool in (tree / "tools").iterdir():
            tool.chmod(0o644)
        shutil.make_archive(str(WWW / "cu-bridge" / version), "zip", scratch)


def publish() -> None:
    swift = {tag: _swift(tag) for tag in ("v4.0.0", "v4.1.0", "v4.2.3", "v4.4.0", "v4.4.2")}
    megatron = {tag: _megatron(tag) for tag in ("core_v0.15.0", "core_v0.16.0")}
    # Trees in which a patch finds nothing to change.
    swift["unpatchable"] = swift["v4.4.0"] | {"swift/__init__.py": ""}
    megatron["unpatchable"] = megatron["core_v0.16.0"] | {"megatron/legacy/fused_kernels/__init__.py": ""}
    _repository("modelscope/ms-swift.git", swift)
    _repository("NVIDIA/Megatron-LM.git", megatron)
    _repository("vllm-project/vllm.git", {tag: _vllm(tag) for tag in ("v0.11.2", "v0.17.1", "v0.20.0", "v0.22.0")})
    _repository("MetaX-MACA/vLLM-metax.git", {tag: _plugin(tag) for tag in PLUGIN_WHEELS})
    for version in CU_BRIDGE_VERSIONS:
        _cu_bridge(version)
