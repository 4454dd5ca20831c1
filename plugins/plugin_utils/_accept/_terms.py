"""What the operator has asked of an acceptance. It is the same for all its nodes."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ansible.module_utils.common.validation import check_type_dict

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from .._core._settings import OPTIONS, Variables
from .._report._acceptance import FIGURES

SHORT_SECONDS, LONGEST_SECONDS = 60, 7 * 86400
UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
DURATION = r"(\d+(?:\.\d+)?) *(?:(s)(?:ec(?:ond)?s?)?|(m)(?:in(?:ute)?s?)?|(h)(?:(?:ou)?rs?)?|(d)(?:ays?)?|$) *"


def _seconds(name: str, value: str) -> int:
    text = value.strip().lower()
    parts = re.findall(DURATION, text) if re.fullmatch(f"(?:{DURATION})+", text) else []
    seconds = round(sum(float(number) * UNITS["".join(unit)] for number, *unit in parts))
    if not 0 < seconds <= LONGEST_SECONDS:
        raise Refusal(f"{name} cannot be {value!r}", "Write it like 60, 30m or 8h, and keep it within 7 days.")
    return seconds


def _share(name: str, value: object) -> float:
    percent = float(_values.matching(name, value, r"\d{1,2}(\.\d+)? ?%?", "8%").rstrip(" %"))
    if percent < 1:
        raise Refusal(f"{name} cannot be {value}", "Give a percentage of at least 1, like 8.")
    return 1 - percent / 100


def _shares(name: str, value: object) -> dict[str, float]:
    """For each figure, the least share of its reference."""
    if isinstance(value, str) and re.search("[={]", value):
        try:
            value = check_type_dict(value)
        except TypeError:
            raise Refusal(f"{name} is no mapping", "Write it like {host_copy: 20}.") from None
    if not isinstance(value, Mapping):
        return dict.fromkeys(FIGURES, _share(name, value))
    own = {_values.choice(f"A key of {name}", key, FIGURES): _share(f"{name}.{key}", value[key]) for key in value}
    return dict.fromkeys(FIGURES, _share(name, OPTIONS[name]["default"])) | own


@dataclass(frozen=True)
class Terms:
    seconds: int
    timeout: int
    device: str
    network: bool
    # A figure below these shares of its reference is measured again, and fails.
    warning: dict[str, float]
    fault: dict[str, float]
    baseline: str | None
    perf_paths: list[str]
    perf_launcher: list[str]

    @classmethod
    def read(cls, given: Variables) -> Terms:
        warning, fault = (given.parsed(f"metax_accept_{level}_percent", _shares) for level in ("warning", "fault"))
        baseline = given["metax_accept_baseline"]
        return given.fill(
            cls,
            "metax_accept_",
            seconds=given.parsed("metax_accept_duration", _seconds),
            warning={name: max(warning[name], fault[name]) for name in FIGURES},
            fault=fault,
            baseline=baseline and baseline.strip(),
            perf_launcher=given.parsed("metax_accept_perf_launcher", _values.command),
        )
