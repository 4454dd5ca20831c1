"""Whether a job starts, on all its nodes or on none, and with what."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._base._errors import Refusal
from .._report._table import names
from . import _training

Offers = Mapping[str, Mapping[str, Any]]
NOTHING = "Nothing was started."


def _same_hosts(offers: Offers, name: str) -> None:
    for last in (offer["last"] for offer in offers.values() if offer["last"]):
        if set(last["hosts"]) != set(offers):
            raise Refusal(
                f"Job {name} belongs to other nodes", f"Pass --limit {','.join(last['hosts'])}, or another name."
            )


def _check(offers: Offers) -> None:
    first = next(iter(offers.values()))
    for host, offer in offers.items():
        if not offer["request"]:
            raise Refusal(f"There is no job {offer['name']} on {host}", "Set swift_train_args or swift_train_script.")
        if offer["obstacle"]:
            raise Refusal(
                f"{host} is not ready ({offer['obstacle']})", f"{NOTHING} Mend it, or leave it out with --limit."
            )
        if offer.get("lack"):
            cause, remedy = offer["lack"]
            raise Refusal(f"The container on {host} {cause}", f"{NOTHING} {remedy}")
    for key, what, remedy in [
        ("image", "images", "Bring one build to all, with a metax_builder and rollout.yml."),
        ("processes", "numbers of GPUs", "Set swift_train_processes."),
        ("request", "arguments", "Give all the same swift_train_args."),
    ]:
        odd = [host for host, offer in offers.items() if offer[key] != first[key] or not offer[key]]
        if odd:
            raise Refusal(f"{next(iter(offers))} and {names(odd)} have different {what}", f"{NOTHING} {remedy}")
    if len(offers) > 1 and not first["address"]:
        raise Refusal(f"No address of {next(iter(offers))} was found for the others", "Set swift_train_interface.")


def _checkpoint(offers: Offers) -> int:
    request = next(iter(offers.values()))["request"]
    if request["kind"] == "script":
        raise Refusal("A script's job cannot be resumed from here", "Start a new job whose script resumes.")
    newest: int = max((step for offer in offers.values() for step in offer["files"]["checkpoints"]), default=-1)
    if newest < 0:
        raise Refusal(f"There is no complete checkpoint in {request['output']}", "Start the job under a new name.")
    blind = [host for host, offer in offers.items() if newest not in offer["files"]["checkpoints"]]
    if blind:
        cause = f"{names(blind)} cannot see all of {request['output']}/checkpoint-{newest}"
        raise Refusal(cause, f"{NOTHING} Put the folder on shared storage, or copy it there.")
    return newest


def _launches(offers: Offers, checkpoint: int | None) -> dict[str, dict[str, Any]]:
    first, launches = next(iter(offers.values())), {}
    request = first["request"]
    for rank, (host, offer) in enumerate(offers.items()):
        env = {"NPROC_PER_NODE": first["processes"], "NNODES": len(offers), "NODE_RANK": rank}
        env |= {"MASTER_ADDR": first["address"], **offer["env"]} if len(offers) > 1 else {}
        env |= {"MASTER_PORT": first["port"]}
        # Alone on a node, a script chooses its own GPUs.
        plain = request["kind"] == "script" and len(offers) == 1 and not first["processes_given"]
        launches[host] = {
            "rank": rank,
            "hosts": list(offers),
            "request": request,
            "command": _training.command(request, checkpoint),
            "env": {} if plain else {name: str(value) for name, value in env.items()},
        }
    return launches


def decide(hosts: list[str], offers: Offers) -> dict[str, Any]:
    """`launches` has an entry for each host, or is empty: then the job is watched or stopped as it is."""
    first = next(iter(offers.values()))
    name, action, lasts = first["name"], first["action"], [offer["last"] for offer in offers.values() if offer["last"]]
    others = [
        host
        for host, offer in offers.items()
        if offer["action"] != action or (offer["name"] != name and action != "stop")
    ]
    if others:
        cause = (
            f"{next(iter(offers))} and {names(others)} have different values of swift_train_name or swift_train_action"
        )
        raise Refusal(cause, "Nothing was done. One run is about one job; choose its nodes with --limit.")
    running, trained = any(last["running"] for last in lasts), any(last["steps"] for last in lasts)
    if action in ("stop", "watch") and not lasts and not any(offer.get("unseen") for offer in offers.values()):
        raise Refusal(f"There is no job {name} on these nodes", "Check swift_train_name and --limit.")
    if action == "stop":
        return {"launches": {}}
    if set(hosts) - set(offers):
        raise Refusal(
            f"{names([host for host in hosts if host not in offers])} could not be asked", f"{NOTHING} See there."
        )
    finished = bool(lasts) and all(last["code"] == 0 for last in lasts)
    # A smoke test is meant to be repeated, and an attempt that never took a step has made nothing to lose.
    again = (first["request"] or {}).get("kind") == "smoke" and name == "smoke"
    attach = running or action == "watch" or (action == "start" and (trained or finished) and not again)
    if attach:
        _same_hosts(offers, name)
        return {"launches": {}}
    _check(offers)
    if action == "resume":
        checkpoint = _checkpoint(offers)
        return {"launches": _launches(offers, checkpoint), "from": checkpoint}
    if any(offer["files"]["has_checkpoints"] for offer in offers.values()) and not again:
        cause = f"{first['request']['output']} already holds checkpoints"
        raise Refusal(cause, "Pass -e swift_train_action=resume, or choose another swift_train_name.")
    return {"launches": _launches(offers, None)}
