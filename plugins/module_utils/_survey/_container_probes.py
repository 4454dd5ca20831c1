"""The probes of our containers, and of the gate."""

from __future__ import annotations

from typing import Callable

from .._base import _processes, _state
from .._base._errors import Refusal
from .._container import _compose, _verification
from .._docker import _engine, _family
from .._docker._inspected import Container
from .._docker._labels import CONTAINER, IMAGE_ID
from .._gpu import _hardware
from .._safety import _gate, _helpers, _journal, _lease
from .._service import _hold
from .._workspace import _mounts
from ._survey import Survey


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
        "silent_helpers": _helpers.silent(found),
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
    current = _family.current() if _engine.is_present() else []
    return {item.name: item.gpus for item in current if item.name != survey.asked["neighbours"]["name"]}


def releases(survey: Survey) -> dict[str, object]:
    _state.check_all()
    name = survey.asked["releases"]["name"]
    record, journal = _state.load(_state.of_container(name)), _journal.of_container(name)
    previous = _engine.container(record["previous"]) if "previous" in record and _engine.is_present() else None
    return {
        "rejected": record.get("rejected", []),
        "last": record.get("last"),
        "previous": previous.release if previous else None,
        "previous_gpus": previous.gpus if previous else [],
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


def _described(found: Container, policy: _gate.Policy | None) -> dict[str, object]:
    verdict = _gate.ask(policy, _gate.Purpose.STEP, _gate.scope_of(found)) if policy else None
    facts = {key: getattr(found, key) for key in ("name", "release", "image", "running", "gpus", "serves", "helpers")}
    return {**facts, "gate": verdict and {"state": verdict.state, "reason": verdict.reason}}


def containers(survey: Survey) -> dict[str, object]:
    """Our current ones, and the names of others that run. With `gate`, each but `except` is looked at for work."""
    if not _engine.is_present():
        return {"ours": [], "others": []}
    options = survey.asked["containers"]
    policy = _gate.Policy.parse(options["gate"]) if "gate" in options else None
    ours = [_described(item, None if item.name == options.get("except") else policy) for item in _family.current()]
    running = [(entry, entry["Labels"] or {}) for entry in _engine.call("GET", "/containers/json")]
    others = [entry for entry, labels in running if CONTAINER not in labels or labels.get(IMAGE_ID) != entry["ImageID"]]
    return {"ours": ours, "others": sorted(min(entry["Names"], key=len).lstrip("/") for entry in others)}
