"""Decides what upgrade_driver.yml does on a node."""

from __future__ import annotations

from typing import Any

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from ...module_utils._base._versions import is_release
from .._container import _plan_container
from .._core._plan import Node, Plan, Run
from .._core._settings import Settings
from . import _driver, _plan_driver, _platforms

CONSENT = {"false": "never", "no": "never", "true": "needed", "yes": "needed"}


def _reboot(settings: Settings) -> str:
    word = settings["metax_driver_reboot"]
    return _values.choice("metax_driver_reboot", CONSENT.get(word.lower(), word), ["never", "needed", "always"])


def probes(settings: Settings, run: Run) -> dict[str, Any]:
    _reboot(settings)
    asked = _plan_driver.probes(settings, run)
    # Without mx-smi, which may be what is broken.
    return asked | {"driver": asked["driver"] | {"timeout": 0}, "docker": {"daemon_options": {}}}


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    driver, wanted, result = node["driver"], _driver.pinned_version(settings), Plan()
    if not (driver["installed"] or driver["loaded"] or driver["release"] or driver["unfinished"]):
        raise Refusal("This node has no driver to change", "Run site.yml, which installs one.")
    reasons = _plan_driver.pending(settings, node)
    if node["docker"]["awaiting_restart"]:
        reasons.append(f"Docker needs a restart for {', '.join(node['docker']['awaiting_restart'])}")
    if not reasons:
        result.tell("ok", f"driver {driver['release'] or 'as adopted'} needs no change")
        return result
    if wanted and not is_release(driver["release"] or "", wanted) and not driver["unfinished"]:
        platform = _platforms.identify(settings, node["system"])
        packages, source = _driver.build_packages(settings, node), _driver.repository(settings, platform)
        result.arguments["install"] = _platforms.installation(settings, platform, packages, source)
        result.arguments["send"] = _driver.files_to_send(settings)
    result.arguments["change"] = _plan_container.switch_arguments(settings, node, run) | {
        "driver": _driver.argument(settings, node),
        "reboot": _reboot(settings),
        **{key: settings[f"metax_driver_{key}"] for key in ("agents", "agent_containers", "one_way", "reboot_timeout")},
    }
    result.add("turn", {"subject": "driver", "kind": wanted or "installed"}, f"mend this: {'; '.join(reasons)}")
    return result
