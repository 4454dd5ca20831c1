"""Decides what upgrade_driver.yml does on a node."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._base._errors import Refusal
from ...module_utils._base._versions import is_release
from .._core._answers import Node, Probes
from .._core._asking import require_answers
from .._core._outcome import State
from .._core._plan import Plan, operation
from .._core._run import Run
from .._core._settings import Variables
from .._rollout._turn import ALL_AT_ONCE, Turn
from . import _driver, _plan_driver, _platforms
from ._driver import WantedDriver
from ._outage import Outage

# A Docker that does not answer is the gate's to judge.
TOLERANT = True
CONSENT = {"false": "never", "no": "never", "true": "needed", "yes": "needed"}


@dataclass(frozen=True)
class Settings:
    driver: WantedDriver
    outage: Outage
    reboot: str
    one_way: bool

    @classmethod
    def read(cls, given: Variables) -> Settings:
        outage, word = given.read(Outage), given["metax_driver_reboot"]
        return cls(given.read(WantedDriver), outage, CONSENT.get(word, word), given["metax_driver_one_way"])


def probes(settings: Settings, run: Run) -> Probes:
    # Without mx-smi, which may be what is broken.
    return _plan_driver.questions(settings.driver, 0) | {"docker": {"daemon_options": {}}, "containers": {}}


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    require_answers(node, optional="containers")
    driver, wanted, result = node["driver"], settings.driver, Plan("driver")
    if not (driver["installed"] or driver["loaded"] or driver["release"] or driver["unfinished"]):
        raise Refusal("This node has no driver to change", "Run site.yml, which installs one.")
    reasons = _plan_driver.pending(wanted, node)
    if node["docker"]["awaiting_restart"]:
        reasons.append(f"Docker needs a restart for {', '.join(node['docker']['awaiting_restart'])}")
    if not reasons:
        result.tell(State.OK, f"driver {driver['release'] or 'as adopted'} needs no change")
        return result
    outage, consent = settings.outage, {"reboot": settings.reboot, "one_way": settings.one_way}
    arguments = {"driver": _driver.argument(wanted, node), **consent, **outage.arguments(node)}
    if run.order.get("way_back"):
        step = operation("change_driver", controller=None, **arguments)
        result.add("turn", Turn("driver", result.subject, step, 0, ALL_AT_ONCE, [], outage.container), "go back")
        return result
    if wanted.version and not is_release(driver["release"] or "", wanted.version) and not driver["unfinished"]:
        platform = _platforms.identify(wanted.packaging, node["system"])
        packages, source = _driver.build_packages(wanted, platform, node), _driver.repository(wanted, platform)
        result.arguments["install"] = _driver.installation(wanted, platform, packages, source)
        result.arguments |= _driver.delivery(wanted)
        result.arguments["prepare"] = operation("prepare_driver", **arguments)
    if not driver["unfinished"] and outage.lacks_consent(node, result):
        return result
    step = operation("change_driver", controller=None, **arguments)
    goal = f"driver {wanted.version or 'as installed'}"
    kind = wanted.version or "installed"
    turn = Turn("driver", result.subject, step, 0, outage.pace, [], outage.container, kind, goal=goal)
    result.add("turn", turn, f"mend this: {'; '.join(reasons)}")
    return result
