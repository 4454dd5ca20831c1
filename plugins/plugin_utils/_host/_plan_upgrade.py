"""Decides what upgrade_driver.yml does on a node."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._base._errors import Refusal
from ...module_utils._base._versions import is_release
from .._core._answers import Node, Probes
from .._core._asking import require_answers
from .._core._outcome import NextStep, State
from .._core._plan import Plan, operation
from .._core._roster import Roster, each
from .._core._run import Run
from .._core._safety import container_name
from .._core._settings import Variables
from .._definition._verification import Verification
from .._health._judging import Judging
from .._rollout._turn import Frame, Pace, Turn
from . import _driver, _plan_driver, _platforms
from ._driver import WantedDriver

# A Docker that does not answer is the gate's to judge. The node checks the consent again before it stops anything.
TOLERANT = True
STOP_SERVERS = "metax_driver_stop_servers"
CONSENT = {"false": "never", "no": "never", "true": "needed", "yes": "needed"}


@dataclass(frozen=True)
class Change:
    """What a change of the driver may do. The fields are options of the operation."""

    reboot: str
    reboot_timeout: int
    agents: list[str]
    agent_containers: list[str]
    one_way: bool

    @classmethod
    def read(cls, given: Variables) -> Change:
        word = given["metax_driver_reboot"]
        return given.fill(cls, "metax_driver_", reboot=CONSENT.get(word, word))


@dataclass(frozen=True)
class Settings:
    driver: WantedDriver
    change: Change
    frame: Frame
    pace: Pace
    verification: Verification
    # The servers that may be stopped, each with its address if the settings have one.
    servers: dict[str, str | None]

    @classmethod
    def read(cls, given: Variables) -> Settings:
        given.read(Judging)  # A turn needs it, and by then packages have been installed.
        listed = each(given, given.read(Roster).present, Verification)
        named = [*given[STOP_SERVERS], *given.read(Change).agent_containers]
        # Without swift_containers, a run is about its one container, and so names it.
        named += [] if given.entries else [container_name(given)]
        servers = {name: listed[name].ready_url if name in listed else None for name in named}
        subjects = given.read(WantedDriver), given.read(Change), given.read(Frame), given.read(Pace)
        return cls(*subjects, given.read(Verification), servers)


def probes(settings: Settings, run: Run) -> Probes:
    # Without mx-smi, which may be what is broken.
    return _plan_driver.questions(settings.driver, 0) | {"docker": {"daemon_options": {}}, "containers": {}}


def _ask_consent(settings: Settings, node: Node, result: Plan) -> bool:
    """Whether a server runs that nobody has named."""
    ours = node["containers"]["ours"] if "containers" in node else []
    running = [item["name"] for item in ours if item["serves"] and item["running"]]
    unnamed = [name for name in running if name not in settings.servers]
    if not unnamed or settings.frame.gate.forced or node["driver"]["unfinished"]:
        return False
    consent = NextStep("to stop it meanwhile", variables=((STOP_SERVERS, ",".join(running)),))
    result.tell(State.DEFERRED, f"left as it is; the server {' and '.join(unnamed)} would have to stop", consent)
    return True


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
    name = settings.frame.gate.container
    arguments = {
        "name": name,
        "driver": _driver.argument(wanted, node),
        "verify": settings.verification.argument(node),
        "servers": settings.servers,
        **vars(settings.change),
        **settings.frame.arguments([]),
    }
    if wanted.version and not is_release(driver["release"] or "", wanted.version) and not driver["unfinished"]:
        platform = _platforms.identify(wanted.packaging, node["system"])
        packages, source = _driver.build_packages(wanted, platform, node), _driver.repository(wanted, platform)
        result.arguments["install"] = _driver.installation(wanted, platform, packages, source)
        result.arguments["send"] = _driver.files_to_send(wanted)
        result.arguments["prepare"] = operation("prepare_driver", **arguments)
    if _ask_consent(settings, node, result):
        return result
    step = operation("change_driver", controller=None, **arguments)
    goal = f"driver {wanted.version or 'as installed'}"
    turn = Turn("driver", result.subject, step, 0, settings.pace, [], name, wanted.version or "installed", goal=goal)
    result.add("turn", turn, f"mend this: {'; '.join(reasons)}")
    return result
