"""Decides what becomes of each key of docker_host_daemon_options."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._base._errors import Refusal
from ...module_utils._docker import _daemon_config, _storage
from .._core._host_answers import Docker
from .._core._outcome import WHEN_MENDED, NextStep, State
from .._core._plan import Plan, Step


def step(keys: list[str], **more: object) -> Step:
    return Step("docker_daemon_options", {"only": keys, **more}, secrets={"settings": "docker_host_daemon_options"})


def _barred(docker: Docker) -> dict[str, str]:
    """The keys that would have no effect, or keep the engine from starting again, each with the reason."""
    if docker["other_file"]:
        return dict.fromkeys(docker["differing_keys"], f"dockerd reads {docker['other_file']} in its place")
    barred = dict.fromkeys(docker["flag_keys"], "dockerd has it as a flag")
    if docker["engine"] and docker["engine"]["swarm"]:
        barred["live-restore"] = "the engine is in a swarm"
    return barred


def _guard_storage(settings: Mapping[str, object], docker: Docker) -> None:
    engine, wanted = docker["engine"], _storage.settings_in(settings)
    changed = {key: wanted[key] for key in _storage.moves(wanted, docker["storage"])}
    moves = _storage.moves(changed, engine["storage"] if engine else {})
    if moves and (engine["holds_data"] if engine else docker["installed"] and not docker["is_unused"]):
        raise Refusal(
            f"Setting {', '.join(moves)} in daemon.json would hide this engine's containers and images",
            "Take it out of docker_host_daemon_options, or move Docker's data yourself first.",
        )


def _tell_restart(docker: Docker, result: Plan) -> None:
    engine, waiting = docker["engine"], docker["awaiting_restart"]
    settings = {key: value for key, value in docker["storage"].items() if key.partition(".")[0] in waiting}
    moves = _storage.moves(settings, engine["storage"]) if engine else []
    if engine and moves and engine["has_containers"]:
        result.tell(State.PENDING, str(_storage.restart_refusal(moves)), WHEN_MENDED)
        return
    # What is made before that restart would be hidden by it.
    result.arguments["store_will_move"] = bool(moves)
    result.tell(State.PENDING, f"Docker needs a restart for {', '.join(waiting)}", NextStep(playbook="upgrade_driver"))


def plan(wanted: Mapping[str, object], docker: Docker, result: Plan) -> None:
    barred = _barred(docker)
    keys = [key for key in docker["differing_keys"] if key not in barred]
    for key in filter(barred.__contains__, docker["differing_keys"]):
        result.note(f"{key} was left out of daemon.json: {barred[key]}.")
    _guard_storage({key: wanted[key] for key in keys}, docker)
    if docker["foreign_clashes"]:
        refusal = _daemon_config.clash_refusal(docker["foreign_clashes"])
        if keys or not docker["engine"]:
            raise refusal
        result.tell(State.DEGRADED, str(refusal), WHEN_MENDED)
    if keys and docker["has_failed"]:
        if docker["engine"]:
            raise _daemon_config.failure(keys)
        # A stopped engine is started first.
        keys = []
    work = [f"set {', '.join(keys)} in"] * bool(keys)
    work += [f"take {', '.join(docker['our_clashes'])} out of"] * bool(docker["our_clashes"])
    if work:
        result.add("daemon_options", step(keys), f"{' and '.join(work)} /etc/docker/daemon.json")
    if docker["awaiting_restart"]:
        _tell_restart(docker, result)
