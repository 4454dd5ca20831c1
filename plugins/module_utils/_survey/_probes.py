"""Looks at a node that change nothing. Each takes the options that a plan passes, and decides nothing."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Callable, Mapping

from .._base import _processes, _state
from .._base._errors import Refusal
from .._base._files import is_locked
from .._container import _compose, _verification
from .._docker import _engine, _family, _images
from .._docker._labels import CONTAINER, RECIPE, revision_of
from .._gpu import _hardware, _health
from .._safety import _gate, _hold, _journal, _lease
from .._workspace import _mounts
from ._host_probes import docker, driver, driver_release, files, gpus, packages, readiness, shm, system
from ._survey import Survey


def images(survey: Survey) -> dict[str, object]:
    return {reference: _images.describe(reference) for reference in survey.asked["images"]["references"]}


def revisions(_survey: Survey) -> dict[str, object]:
    """A container has the labels of its image."""
    containers, held = (_family.listed(), _images.listed()) if _engine.is_present() else ([], [])
    current = [entry["Labels"] for entry in containers if f"/{entry['Labels'].get(CONTAINER)}" in entry["Names"]]
    return {
        "runs": {labels[CONTAINER]: revision_of(labels) for labels in current if RECIPE in labels},
        "holds": sorted({revision_of(entry["Labels"]) for entry in held}),
        "silent": False,
    }


def build(survey: Survey) -> dict[str, object]:
    return {"running": is_locked(Path(survey.asked["build"]["folder"]) / "lock")}


def container(survey: Survey) -> dict[str, object] | None:
    options = survey.asked["container"]
    name, check = options["name"], options["check"]
    state = _state.load(_state.of_container(name))
    found = _engine.container(name) if _engine.is_present() else None
    if found is None:
        return None
    count = options["gpus"] or len(_hardware.pci_gpus())
    return {
        "ours": found.is_ours_as(name),
        "release": found.release or None,
        "image": found.image,
        "image_id": found.image_id,
        "running": found.running,
        "gpus": found.gpus,
        "devices": found.devices,
        "verified": state.get("verified") == _verification.receipt(found, check["command"], check["smoke"], count),
        "has_compose": _compose.is_current(name, found.inspected),
        "open_files": _processes.open_file_limit(found.pid),
    }


def _objection(check: Callable[[], None]) -> str | None:
    try:
        check()
    except Refusal as refusal:
        return str(refusal)
    return None


def mounts(survey: Survey) -> dict[str, str | None]:
    """What is wrong with the folders of the wanted container, and with those of the present one."""
    options = survey.asked["mounts"]
    found = _engine.container(options["name"]) if _engine.is_present() else None
    return {
        "wanted": _objection(lambda: _mounts.require_mounted(options["folders"])),
        "present": _objection(lambda: _mounts.require_sound(found)) if found else None,
    }


def neighbours(survey: Survey) -> dict[str, list[str]]:
    """The GPUs of our other current containers; none stands for all."""
    if not _engine.is_present():
        return {}
    names = {entry["Labels"].get(CONTAINER, "") for entry in _family.listed()} - {
        survey.asked["neighbours"]["name"],
        "",
    }
    found = {name: _engine.container(name) for name in names}
    return {name: item.gpus for name, item in found.items() if item and item.is_ours_as(name)}


def releases(survey: Survey) -> dict[str, object]:
    _state.check_all()
    name = survey.asked["releases"]["name"]
    record, journal = _state.load(_state.of_container(name)), _journal.of_container(name)
    previous = _engine.container(record["previous"]) if "previous" in record and _engine.is_present() else None
    return {
        "rejected": record.get("rejected", []),
        "last": record.get("last"),
        "previous": previous.release if previous else None,
        "cut_off": bool(journal.entries) or (journal.drained and not journal.doubt),
        "unproven": journal.doubt,
        "lock": _lease.other_holder(),
        "staged": [item.release for item in _family.aside(name, "created")] if _engine.is_present() else [],
        "running_aside": _family.running_aside(name) if _engine.is_present() else [],
    }


def gate(survey: Survey) -> dict[str, object]:
    options = survey.asked["gate"]
    policy, purposes = _gate.Policy.parse(options), {item.value: item for item in _gate.Purpose}
    purpose = options.get("purpose") or "status"
    if purpose not in purposes:
        raise Refusal(f"The gate knows no purpose called {purpose}", f"Choose from {', '.join(purposes)}.")
    found = _engine.container(policy.scope.container) if options.get("scoped") and _engine.is_present() else None
    verdict = _gate.ask(policy, purposes[purpose], _gate.scope_of(found) if found else None)
    return {"state": verdict.state, "reason": verdict.reason, "hold": _hold.current()}


def health(survey: Survey) -> dict[str, object]:
    standard = survey.standard()
    return _health.assess(*survey.gpus(), standard.expected_gpus, standard.thresholds, [])


# The node compiles what it imports on every call, so the rare probes import their code themselves.


def image_packages(survey: Survey) -> dict[str, object]:
    """Of the image of a container, as `running`, and of the `wanted` one. One that is not there is left out."""
    from .._image import _contents

    options = survey.asked["image_packages"]
    found = _engine.container(options["container"]) if _engine.is_present() else None
    wanted = options.get("wanted") and _images.describe(options["wanted"])
    ids = {"running": found and found.image_id, "wanted": wanted and wanted["id"]}
    return {key: _contents.packages(image_id) for key, image_id in ids.items() if isinstance(image_id, str)}


def job(survey: Survey) -> dict[str, object]:
    from .._job import _jobs

    options = survey.asked["job"]
    return _jobs.survey(options["name"], options["container"], options["tool"], options["request"])


def network(survey: Survey) -> dict[str, object]:
    from .._job import _network

    return _network.survey(survey.asked["network"]["address"])


def active(survey: Survey) -> dict[str, object]:
    from .._container import _active_test

    options = survey.asked["active"]
    guards = _gate.Policy.parse(options["gate"]), _lease.Lease(**options.get("lease") or {})
    return _active_test.run(
        _active_test.ActiveTest(*guards, options["program"], options["timeout"], options["least_share"])
    )


# In the order in which they run. Health comes after the active test, to see the errors that load provokes, and the
# driver after health, whose reading it shares.
PROBES: dict[str, Callable[[Survey], object]] = {
    probe.__name__: probe
    for probe in (
        *(system, files, packages, gpus, docker, shm, images, build, container, releases, neighbours, readiness),
        *(revisions, image_packages, mounts, gate, job, network, active, health, driver, driver_release),
    )
}


def run(asked: Mapping[str, Any]) -> dict[str, object]:
    """Runs the probes that are asked for. One that is refused costs only its own answer."""
    unknown = sorted(set(asked) - set(PROBES))
    if unknown:
        raise Refusal(f"There is no probe called {unknown[0]}", f"Choose from {', '.join(PROBES)}.")
    shared, node, refusals = Survey(asked), {}, {}
    memory: _engine.Memory = {}
    for name in filter(asked.__contains__, PROBES):
        try:
            # The active test acts, so its gate must see the node as it is then.
            with _engine.remembering(None if name == "active" else memory):
                node[name] = PROBES[name](shared)
        except Refusal as refusal:
            refusals[name] = str(refusal)
    return {"node": node, "refusals": refusals}
