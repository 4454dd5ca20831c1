"""Renders a recipe and a site's addresses into the files of a build context."""

from __future__ import annotations

import json
import re
import shlex
from dataclasses import dataclass

import jinja2

from ...module_utils._base import _values
from ...module_utils._docker._labels import PREFIX, RECIPE
from .._core._settings import ROOT, Variables
from ._recipe import Ingredients, Recipe, WantedImage

TEMPLATES = ROOT / "roles" / "swift_image" / "templates"
TOOLS = TEMPLATES.parent / "files" / "context"
FULL_MODE_PYPI = "https://mirrors.aliyun.com/pypi/simple"
GITHUB_PATHS = {
    "swift": "modelscope/ms-swift.git",
    "megatron": "NVIDIA/Megatron-LM.git",
    "vllm": "vllm-project/vllm.git",
    "vllm_metax": "MetaX-MACA/vLLM-metax.git",
}


def _lines(name: str, items: list[str]) -> list[str]:
    lines = [line.strip() for item in items for line in item.splitlines()]
    return [_values.matching(f"A line of {name}", line, r"[ -~]*", "a line of that file") for line in lines]


def _base_image(given: Variables, recipe: Recipe) -> str:
    base: str = recipe["pins"]["base_image"]
    mirror = given["swift_image_base_registry"]
    if not mirror or "base_image" in given.read(Ingredients).pins:
        return base
    mirror = _values.matching(
        "swift_image_base_registry", mirror.rstrip("/"), r"[\w.-]+(:\d+)?(/[\w.-]+)*", "host:5000"
    )
    return f"{mirror}/{base.partition('/')[2]}"


@dataclass(frozen=True)
class Addresses:
    """Where a build gets its parts. The Dockerfiles know it as `at`."""

    base_image: str
    git: dict[str, str]
    pypi: str | None
    vendor_pypi: str
    vendor_rpms: str
    rpm_key: str | None
    cu_bridge: str
    python: str | None
    apt_sources: list[str]
    yum_sources: list[str]

    @classmethod
    def read(cls, given: Variables) -> Addresses:
        recipe, vendor = given.read(WantedImage).recipe, given["metax_repository_url"]
        git = {name: f"{given['swift_image_github_url']}/{path}" for name, path in GITHUB_PATHS.items()}
        for name, url in given["swift_image_git_urls"].items():
            git[_values.choice("A key of swift_image_git_urls", name, git)] = _values.url(
                "swift_image_git_urls", str(url)
            )
        return cls(
            base_image=_base_image(given, recipe),
            git=git,
            pypi=given["swift_image_pypi_url"] or (FULL_MODE_PYPI if recipe["mode"] == "full" else None),
            vendor_pypi=given["swift_image_vendor_pypi_url"] or f"{vendor}/r/maca-pypi/simple",
            vendor_rpms=vendor,
            rpm_key=given["metax_rpm_key_url"],
            cu_bridge=given["swift_image_cu_bridge_url"],
            python=given["swift_image_python_mirror_url"],
            apt_sources=given.parsed("swift_image_apt_sources", _lines),
            yum_sources=given.parsed("swift_image_yum_sources", _lines),
        )


def _word(text: str) -> str:
    """Quoted for bash and on one line, since a line break would end the Dockerfile's instruction."""
    if text.isprintable():
        return shlex.quote(text)
    plain = (chr(byte) if 32 <= byte < 127 and byte not in b"'\\" else f"\\x{byte:02x}" for byte in text.encode())
    return f"$'{''.join(plain)}'"


def _words(value: object) -> str:
    return " ".join(_word(str(item)) for item in (value if isinstance(value, list) else [value or ""]))


def _literal(text: str) -> str:
    return '"{}"'.format(re.sub(r'["$\\]', r"\\\g<0>", text))


def dockerfile(addresses: Addresses, recipe: Recipe) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES), trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters.update(words=_words, literal=_literal)
    labels = {RECIPE: _values.digest(recipe), PREFIX + "line": recipe["line"], PREFIX + "mode": recipe["mode"]}
    labels |= {PREFIX + key: recipe[key] for key in ("profile", "revision") if key in recipe}
    labels |= {f"{PREFIX}pin.{name}": value for name, value in recipe["pins"].items()}
    return environment.get_template(f"{recipe['mode']}.Dockerfile.j2").render(
        recipe=recipe,
        pins=recipe["pins"],
        at=addresses,
        labels=labels,
        recipe_json=json.dumps(recipe, sort_keys=True),
    )


def rendered(addresses: Addresses, image: WantedImage) -> dict[str, str]:
    """The files that a context has beside its tools."""
    return {"Dockerfile": dockerfile(addresses, image.recipe)} | ({"lock.txt": image.lock} if image.lock else {})
