"""Looks at a node that change nothing. Each takes the options that a plan passes, and decides nothing."""

from __future__ import annotations

from contextlib import nullcontext
from pathlib import Path
from typing import Any, Callable, Mapping

from .._base import _apart
from .._base._errors import Refusal
from .._base._files import is_locked
from .._docker import _engine, _family, _images
from .._docker._labels import CONTAINER, RECIPE, revision_of
from .._gpu import _health, _unattended
from .._monitor import _installation
from .._packages import _installed
from .._safety import _gate, _journal, _lease
from .._service import _quarantine
from ._container_probes import container, containers, gate, mounts, neighbours, releases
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


def maintenance(_survey: Survey) -> dict[str, object]:
    journal = _journal.of_maintenance()
    return {"unfinished": bool(journal.entries), "settled": journal.is_settled and not journal.drained}


def health(survey: Survey) -> dict[str, object]:
    return _health.assess(*survey.gpus(), survey.standard())


def unattended_health(survey: Survey) -> dict[str, object] | None:
    """For a timer's run, which gives way to work on the driver. None while that goes on."""
    survey.asked = {**survey.asked, "health": survey.asked["unattended_health"]}
    with _unattended.reading() as may_read:
        return health(survey) if may_read else None


def monitor(survey: Survey) -> dict[str, object] | None:
    return _installation.describe(survey.asked["monitor"].get("policy"))


def quarantine(_survey: Survey) -> dict[str, str] | None:
    return _quarantine.current()


# The node compiles what it imports on every call, so the rare probes import their code themselves.


def image_packages(survey: Survey) -> dict[str, object]:
    """Of the image of a container, as `running`, and of the `wanted` one. One that is not there is left out."""
    from .._image import _contents

    options = survey.asked["image_packages"]
    found = _engine.container(options["container"]) if _engine.is_present() else None
    wanted = options.get("wanted") and _images.describe(options["wanted"])
    ids = {"running": found and found.image_id, "wanted": wanted and wanted["id"]}
    return {key: _contents.packages(image_id) for key, image_id in ids.items() if isinstance(image_id, str)}


def assets(survey: Survey) -> dict[str, object]:
    from .._assets._store import Store

    options = survey.asked["assets"]
    return _apart.read(
        options["folder"], lambda: Store(options["folder"]).describe(options["host"], options["names"]), 120
    )


def asset_use(survey: Survey) -> dict[str, object]:
    from .._assets import _store, _upkeep

    options = survey.asked["asset_use"]
    return _upkeep.use(_store.Store(options["folder"]), _gate.Policy.parse(options["gate"]), options["stopped_too"])


def ties(_survey: Survey) -> dict[str, list[str]]:
    return _installed.ties()


def by_hand(survey: Survey) -> dict[str, object] | None:
    from . import _by_hand

    return _by_hand.describe(survey.asked["by_hand"]["name"])


def first_day(survey: Survey) -> object:
    from . import _first_day

    return _first_day.look(**survey.asked["first_day"])


def job(survey: Survey) -> dict[str, object]:
    from .._job import _job_survey

    options = survey.asked["job"]
    return _job_survey.survey(options["name"], options["container"], options["tool"], options["request"])


def job_record(survey: Survey) -> dict[str, object] | None:
    from .._job import _jobs

    return _jobs.find(survey.asked["job_record"]["name"])


def jobs(_survey: Survey) -> dict[str, object]:
    from .._job import _job_look

    return _job_look.look_at_all()


def network(survey: Survey) -> dict[str, object]:
    from .._job import _network

    return _network.survey(survey.asked["network"]["address"])


def test_bed(survey: Survey) -> dict[str, object]:
    from .._container import _containers
    from .._job._job_survey import launch_variables

    found = _containers.running(survey.asked["test_bed"]["name"])
    return {"image": found.image, "boards": found.gpus, "env": launch_variables(found)}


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
        *(revisions, image_packages, mounts, containers, gate, by_hand, job, network, active, health, driver),
        *(driver_release, maintenance, job_record, jobs, unattended_health, monitor, quarantine, test_bed),
        *(assets, asset_use, ties, first_day),
    )
}


def run(asked: Mapping[str, Any]) -> dict[str, object]:
    """Runs the probes that are asked for. One that is refused costs only its own answer.

    To ask one probe several questions, add a colon and any word to its name. The answer comes under the same key.
    """
    names = {key: key.partition(":")[0] for key in asked}
    unknown = sorted(set(names.values()) - set(PROBES))
    if unknown:
        raise Refusal(f"There is no probe called {unknown[0]}", f"Choose from {', '.join(PROBES)}.")
    shared, node, refusals = Survey(asked), {}, {}
    memory: _engine.Memory = {}
    with _lease.preparing_a_job() if "job" in names.values() else nullcontext():
        for key in sorted(asked, key=lambda item: list(PROBES).index(names[item])):
            name = names[key]
            shared.asked = {**asked, name: asked[key]}
            try:
                # The active test acts, so its gate must see the node as it is then.
                with _engine.remembering(None if name == "active" else memory):
                    node[key] = PROBES[name](shared)
            except Refusal as refusal:
                refusals[key] = str(refusal)
    return {"node": node, "refusals": refusals}
