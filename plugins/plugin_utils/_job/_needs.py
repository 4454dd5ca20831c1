"""The packages that Swift's arguments need and an image may lack. The flags are those of ms-swift 4.4."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from . import _arguments


@dataclass(frozen=True)
class Package:
    name: str
    # One of OPTIONAL_MODULES in job_tool.py.
    module: str
    # Each flag with the values that need the package. None stands for any that is not false or empty.
    flags: dict[str, tuple[str, ...] | None]
    # How it gets into an image that we build.
    remedy: str


FLASH = ("flash_attn", "flash_attention_2")
PACKAGES = [
    Package(
        "DeepSpeed",
        "deepspeed",
        {"deepspeed": None, "teacher_deepspeed": None},
        "In revision 1, deepspeed in swift_image_packages adds PyPI's build. For MetaX's, set swift_image_revision: 2. "
        "Then run site.yml.",
    ),
    Package(
        "flash-attn",
        "flash_attn",
        {"attn_impl": FLASH, "vit_attn_impl": FLASH, "attention_backend": ("flash", "flash_2")},
        "Add flash_attn to swift_image_packages, which takes MetaX's build from revision 2 on, and run site.yml.",
    ),
    Package(
        "flash-attn 3",
        "flash_attn_interface",
        {"attn_impl": ("flash_attention_3",), "attention_backend": ("flash_3",)},
        "No MetaX build of version 3 is known. Ask for version 2, which flash_attn in swift_image_packages adds.",
    ),
    Package(
        "vLLM",
        "vllm",
        {"use_vllm": None, "infer_backend": ("vllm",), "sampler_engine": ("vllm",)},
        "Set swift_image_profile: vllm, or the pins vllm and vllm_metax in swift_image_pins, and run site.yml. "
        "PyPI's vLLM fails on MACA.",
    ),
]
OWN_IMAGE = (
    "swift_image_packages does not change an image of your own. Set swift_image_ref to one that has MetaX's build, "
    "and run rollout.yml."
)


def _asking(package: Package, options: _arguments.Options) -> list[str]:
    return [
        flag
        for flag, values in package.flags.items()
        if (_arguments.value_of(options, flag) in values if values else _arguments.is_on(options, flag))
    ]


def lack(options: _arguments.Options, missing_modules: Collection[str], own_image: bool) -> tuple[str, str] | None:
    """What is missing, and the remedy. All is named at once, since each remedy costs a build."""
    lacking = [item for item in PACKAGES if item.module in missing_modules and _asking(item, options)]
    if not lacking:
        return None
    names = " and ".join(f"{item.name} (for --{_asking(item, options)[0]})" for item in lacking)
    return f"lacks {names}", OWN_IMAGE if own_image else " ".join(item.remedy for item in lacking)
