"""Writes the locks of the newest revision of the recipes, by resolving on PyPI all that a build takes from there."""

import json
import re
import subprocess
import tarfile
import tempfile
import urllib.request
from functools import cache
from pathlib import Path
from urllib.parse import urljoin

from plugins.plugin_utils._core._settings import Variables
from plugins.plugin_utils._image import _lock, _recipe

INDEX = "https://pypi.org/simple/"
# MetaX's builds of these are not on PyPI, and PyPI's would bring CUDA.
VENDORS = """torch torchvision torchaudio torchcodec triton xformers flash-attn flash-linear-attention mcoplib
    transformer-engine""".split()
# What MetaX's torch and torchvision need, if they need what the public ones do.
TORCH_NEEDS = "filelock fsspec jinja2 networkx numpy pillow setuptools sympy typing-extensions".split()
# Every line ends on numpy 1: vLLM-metax or the extras demand it.
NUMPY_1 = ("numpy<2", "pyarrow<26")
# These come from git or from MetaX. Their releases on PyPI say what they need.
NOT_LOCKED = ("ms-swift", "megatron-core", "deepspeed")


def recipe_of(line: str, mode: str, **more: object) -> _recipe.Recipe:
    given = Variables.of({"swift_image_line": line, "swift_image_mode": mode, **more})
    return _recipe.resolve(given.read(_recipe.Ingredients))


def python_of(recipe: _recipe.Recipe) -> str:
    """MetaX names the Python in its images' tags."""
    pins = recipe["pins"]
    return str(pins.get("python") or ".".join(re.findall(r"-py(3)(\d+)-", pins["base_image"])[0]))


def sources(recipe: _recipe.Recipe) -> list[str]:
    pins, extras = recipe["pins"], ",".join(recipe.get("swift_extras", []))
    return [f"ms-swift[{extras}]=={pins['swift'][1:]}", f"megatron-core=={pins['megatron'].removeprefix('core_v')}"]


@cache
def _vllm_files(tag: str) -> dict[str, str]:
    page = f"{INDEX}vllm/"
    request = urllib.request.Request(page, headers={"Accept": "application/vnd.pypi.simple.v1+json"})
    with urllib.request.urlopen(request, timeout=120) as answer:
        (url,) = (file["url"] for file in json.load(answer)["files"] if file["filename"] == f"vllm-{tag[1:]}.tar.gz")
    with (
        urllib.request.urlopen(urljoin(page, url), timeout=120) as data,
        tarfile.open(fileobj=data, mode="r|gz") as tar,
    ):
        files = ((item.name, tar.extractfile(item)) for item in tar if re.match(r"[^/]+/requirements/", item.name))
        return {name.partition("/")[2]: file.read().decode() for name, file in files if file}


def vllm_needs(recipe: _recipe.Recipe) -> list[str]:
    """Built for no device, vLLM needs only its common requirements. vLLM-metax's own are not on PyPI."""
    if "vllm" not in recipe["pins"]:
        return []
    files = _vllm_files(recipe["pins"]["vllm"])
    lines = (files["requirements/common.txt"] + "\n" + files[recipe["vllm_build_requirements"]]).splitlines()
    named = {line: re.split(r"[^\w.-]", line)[0] for line in lines}
    return [name if name in recipe.get("loosened", []) else line for line, name in named.items() if name != "torch"]


def requirements(recipe: _recipe.Recipe) -> list[str]:
    vendors = [text for text in recipe["vendor_packages"] if "+" not in text]
    own = [*recipe.get("tools", []), *recipe.get("extra_requirements", [])]
    return [*sources(recipe), *TORCH_NEEDS, *vendors, *own, *vllm_needs(recipe)]


def rules(recipe: _recipe.Recipe, folder: Path) -> list[str]:
    """uv's options for what a recipe holds down, overrides, and takes from MetaX."""
    files = {
        "constraints": [*recipe["constraints"], *NUMPY_1],
        "overrides": [text for text in recipe.get("overrides", []) if "+" not in text],
        "excludes": VENDORS,
    }
    for option, lines in files.items():
        (folder / option).write_text("\n".join(lines))
    return [f"--{option}={folder / option}" for option in files]


def resolved(recipe: _recipe.Recipe, scratch: Path) -> str:
    command = ["uv", "pip", "compile", "-", "--no-config", "--no-header", "--no-annotate", "--no-python-downloads"]
    command += rules(recipe, scratch)
    command += ["--exclude-newer", f"{recipe['lock_date']}T00:00:00Z", "--python-version", python_of(recipe)]
    command += ["--python-platform", "x86_64-manylinux_2_34", *(f"--no-emit-package={name}" for name in NOT_LOCKED)]
    entries = subprocess.check_output(command, input="\n".join(requirements(recipe)), text=True, timeout=1800)
    return f"# Written by `make locks` for Python {python_of(recipe)}\n{entries}"


def main() -> None:
    for line in _recipe.DATA["lines"]:
        for mode in _recipe.DATA["modes"]:
            recipe = recipe_of(line, mode)
            with tempfile.TemporaryDirectory() as scratch:
                text = resolved(recipe, Path(scratch))
            _lock.path(recipe).parent.mkdir(parents=True, exist_ok=True)
            _lock.path(recipe).write_text(text)
            print(f"{_lock.path(recipe).name}: {text.count('==')} packages", flush=True)


if __name__ == "__main__":
    main()
