"""What every role would do on a node, from one call, beside its health and whether it is busy."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypedDict

from .._core._answers import Current, GateAnswer, Node, Probes
from .._core._outcome import NextStep, State
from .._core._plan import Plan, merge_probes
from .._core._run import Run
from .._core._safety import Gate, gate_obstacle
from .._core._settings import Variables
from .._health import _plan_health
from .._watch import _standing
from ._forecast import Forecast

TOLERANT = READS_HEALTH = True
WAITING = (State.PENDING, State.REJECTED, State.DEFERRED)


@dataclass(frozen=True)
class Settings:
    forecast: Forecast
    health: _plan_health.Settings
    gate: Gate
    builder: str | None
    compares: bool
    # The names in swift_containers.
    listed: list[str]

    @classmethod
    def read(cls, given: Variables) -> Settings:
        subjects = given.read(Forecast), _plan_health.Settings.passive(given), given.read(Gate)
        return cls(*subjects, given["swift_image_builder"], given["metax_compare_images"], list(given.entries))


class Facts(TypedDict):
    driver: dict[str, str | None]
    release: dict[str, object] | None
    gate: GateAnswer
    containers: list[Current]


def probes(settings: Settings, run: Run) -> Probes:
    # What the row shows is asked also where a role's settings are bad.
    shown: Probes = {
        "driver": {"timeout": 0, "parameters": []},
        "container": {"name": settings.gate.container, "check": {"command": [], "smoke": []}, "gpus": None},
        "gate": settings.gate.question("status", scoped=not settings.listed, whole_node=bool(settings.listed)),
        # Without swift_containers, the answer of the probe `gate` is that of the one container.
        "containers": {"gate": vars(settings.gate), "except": None if settings.listed else settings.gate.container},
    }
    if settings.compares:
        shown["image_packages"] = {"container": settings.gate.container}
    return merge_probes(shown, _standing.PROBES, _plan_health.probes(settings.health, run), settings.forecast.questions)


def _facts(settings: Settings, node: Node) -> Facts:
    driver, container = node.get("driver"), node.get("container")
    gate = node.get("gate") or GateAnswer(state="unknown", reason=node["refusals"]["gate"], hold=None)
    answer = {"state": gate["state"], "reason": gate["reason"]}
    ours = node["containers"]["ours"] if "containers" in node else []
    return Facts(
        driver={
            "wanted": settings.forecast.driver_version,
            "installed": driver["release"] if driver else None,
            "module": driver["installed_version"] if driver else None,
            "loaded": driver["loaded_version"] if driver else None,
        },
        release={key: container[key] for key in ("release", "image", "running")}
        if container and container["ours"]
        else None,
        gate=gate,
        containers=[item | {"gate": item["gate"] or answer} for item in ours],
    )


def _container_line(item: Current, node: Node) -> str:
    numbers = {gpu["bus_id"]: str(index) for index, gpu in enumerate(node["gpus"]["pci"])} if "gpus" in node else {}
    gpus = f"GPUs {','.join(numbers.get(gpu, gpu) for gpu in item['gpus'])}" if item["gpus"] else "all GPUs"
    helpers = [f"{name} on port {port}" if port else name for name, port in item["helpers"].items()]
    state = (item["gate"] or {}).get("state") if item["running"] else "stopped"
    facts = ", ".join([f"{item['release']} ({item['image']})", gpus, *helpers, str(state)])
    return f"{'server' if item['serves'] else 'container'} {item['name']}: {facts}"


def _details(settings: Settings, facts: Facts, node: Node) -> Iterator[str]:
    driver, release, gate = facts["driver"], facts["release"], facts["gate"]
    yield (
        f"driver: wanted {driver['wanted'] or 'any'}, installed {driver['installed'] or '-'} "
        f"(module {driver['module'] or '-'}), loaded {driver['loaded'] or '-'}"
    )
    stopped = ", stopped" if release and not release["running"] else ""
    absent = "none" if "container" in node else "unknown"
    if not settings.listed:
        yield f"release: {release['release']} ({release['image']}){stopped}" if release else f"release: {absent}"
    for item in facts["containers"]:
        if settings.listed or item["name"] != settings.gate.container or item["helpers"]:
            unlisted = settings.listed and item["name"] not in settings.listed
            yield _container_line(item, node) + ("; not in swift_containers" if unlisted else "")
    if "containers" in node and node["containers"]["others"]:
        yield f"not managed: {', '.join(node['containers']['others'])}"
    yield gate_obstacle(gate) or "idle"


def _packages(node: Node, result: Plan) -> None:
    packages = node.get("image_packages", {}).get("running")
    if packages is None:
        result.note(f"Left out of the comparison. {node['refusals'].get('image_packages', 'There is no container.')}")
    else:
        result.export(packages=packages)


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    facts, (plans, refusals), result = _facts(settings, node), settings.forecast.plans(node, run), Plan("status")
    health = "not checked, for want of a driver"
    if facts["driver"]["module"] or facts["driver"]["loaded"] or node["health"]["gpus"]:
        judged = _plan_health.plan(settings.health, node, run)
        result.entries, health = judged.entries, "" if judged.arguments["findings"] else judged.arguments["status"]
    else:
        result.export(health=None)
    waiting = [entry for item in plans for entry in item.entries if entry.state in WAITING]
    work = [line for item in plans for line in item.work]
    pending = work + [entry.reason for entry in waiting]
    if pending:
        fetches = settings.builder and any("fetch" in item.arguments for item in plans)
        site = NextStep(playbook="site", helpers=(str(settings.builder),) if fetches else ())
        # A role's own command is site.yml, not this one.
        step = site if work or not waiting[0].next or not waiting[0].next.playbook else waiting[0].next
        result.tell(State.PENDING, "work is pending" + f"; health is {health}" * bool(health), step)
    result.entries += [entry for item in plans for entry in item.entries if entry.state is State.DEGRADED]
    result.note(*(line for item in plans for line in item.arguments.get("offer", [])))
    if settings.compares:
        _packages(node, result)
    unanswered = [text for probe, text in node["refusals"].items() if probe != "image_packages"]
    failures = list(dict.fromkeys([*refusals, *unanswered]))
    if failures:
        result.tell(State.FAILED, "site.yml would refuse", NextStep(playbook="preflight"))
    result.detail(*failures, *_details(settings, facts, node), *(f"pending: {line}" for line in pending))
    _standing.tell(node, result)
    result.export(**facts, pending=pending, held=bool(facts["gate"]["hold"]))
    return result
