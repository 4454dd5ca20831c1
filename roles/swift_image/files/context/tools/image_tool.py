"""Runs inside an image build: patches sources, and checks the result from package metadata, since there is no GPU."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

from pip._vendor.packaging.requirements import Requirement
from pip._vendor.packaging.version import Version

RECORDS = Path("/etc/swift-image")
PATCH_IMPORT = "import vllm_metax.patch"
TORCH_FAMILY = ("torch", "torchvision", "triton")
# Later ones fail on import beside numpy 1, and do not say so in their metadata.
PYARROW_CAP = "pyarrow<26"
BUILT_FROM_SOURCE = {"swift": "ms-swift", "megatron": "megatron-core", "vllm": "vllm", "vllm_metax": "vllm-metax"}


def installed(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def patch_swift(tree: str) -> None:
    path = Path(tree) / "swift" / "__init__.py"
    text = path.read_text(encoding="utf-8")
    anchor = re.search(r"^(?!from __future__)(from|import) ", text, re.MULTILINE)
    if not anchor:
        sys.exit(f"The Swift patch matched nothing: {path} has no import; set swift_image_patch_swift to false")
    if PATCH_IMPORT not in text:
        path.write_text(f"{text[: anchor.start()]}{PATCH_IMPORT}\n{text[anchor.start() :]}", encoding="utf-8")


def patch_megatron(tree: str) -> None:
    path = Path(tree) / "megatron" / "legacy" / "fused_kernels" / "__init__.py"
    if not path.exists():
        print(f"This Megatron-LM has no {path.relative_to(tree)} to patch")
        return
    text = path.read_text(encoding="utf-8")
    if "nvcc" not in text:
        sys.exit(f"The Megatron patch matched nothing: {path} does not name nvcc")
    path.write_text(text.replace("nvcc", "cucc"), encoding="utf-8")


def torch_problems() -> Iterator[str]:
    if "+metax" not in (installed("torch") or ""):
        yield f"torch is {installed('torch') or 'missing'}, not MetaX's build"


def constraints(*more: str) -> None:
    for problem in torch_problems():
        sys.exit(problem)
    print(*(f"{name}=={installed(name)}" for name in TORCH_FAMILY if "+" in (installed(name) or "")), *more, sep="\n")


def describe_base() -> None:
    """For the log only: upstream's own bases lack what their plugin was made for, and must still build."""
    found = ", ".join(f"{name} {installed(name) or 'missing'}" for name in ("torch", "mcoplib"))
    print(f"The base image has Python {sys.version.split()[0]}, {found}")


def _unmet(text: str) -> bool:
    requirement = Requirement(text)
    version = installed(requirement.name)
    return version is not None and not requirement.specifier.contains(version, prereleases=True)


def _pyarrow_is_broken() -> bool:
    return Version(installed("numpy") or "2").major < 2 and _unmet(PYARROW_CAP)


def pyarrow_cap() -> None:
    if _pyarrow_is_broken():
        print(PYARROW_CAP)


def problems(recipe: dict[str, Any]) -> Iterator[str]:
    yield from torch_problems()
    pins = recipe["pins"]
    wanted = [
        text for key in ("torch_packages", "vendor_packages", "extra_requirements") for text in recipe.get(key, [])
    ]
    if "transformer_engine" in pins:
        wanted.append(f"transformer_engine=={pins['transformer_engine']}")
    for text in wanted:
        if not installed(Requirement(text).name):
            yield f"{text} is wanted, but is not installed"
    for text in [*wanted, *recipe.get("overrides", []), *recipe.get("constraints", [])]:
        if _unmet(text):
            yield f"{text} is wanted, but {installed(Requirement(text).name)} is installed"
    for name in recipe.get("removed", []):
        if installed(name):
            yield f"the CUDA-only package {name} is still installed"
    # By origin, since a tag's name need not be the version that its code declares.
    for source, name in BUILT_FROM_SOURCE.items():
        if source in pins and not (installed(name) and metadata.distribution(name).read_text("direct_url.json")):
            yield f"{name} {pins[source]} is wanted, but the installed one is {installed(name) or 'missing'}"
    if _pyarrow_is_broken():
        yield f"pyarrow {installed('pyarrow')} cannot be imported beside numpy {installed('numpy')}"


def finish(recipe_json: str) -> None:
    recipe = json.loads(recipe_json)
    found = list(problems(recipe))
    if found:
        sys.exit("; ".join(found))
    manifest = {
        "format": 1,
        "recipe": recipe,
        "python": sys.version.split()[0],
        "commits": {path.name: path.read_text().strip() for path in (RECORDS / "commits").iterdir()},
        "packages": {re.sub(r"[-_.]+", "-", item.name).lower(): item.version for item in metadata.distributions()},
    }
    (RECORDS / "manifest.json").write_text(json.dumps(manifest, indent=2, sort_keys=True) + "\n")


if __name__ == "__main__":
    commands: list[Any] = [patch_swift, patch_megatron, constraints, describe_base, pyarrow_cap, finish]
    {command.__name__.replace("_", "-"): command for command in commands}[sys.argv[1]](*sys.argv[2:])
