"""Whether a job starts, on all its nodes or on none, and with what."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypedDict

from ...module_utils._base._errors import Refusal
from .._core._outcome import Tested
from .._report._table import names
from . import _job_identity, _training
from ._account import Origin
from ._job_identity import NOTHING, Offers


class Decision(TypedDict):
    # One for each host, or none: then the job is watched or stopped as it is.
    launches: dict[str, dict[str, Any]]
    notes: list[str]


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
    odd = [host for host, offer in offers.items() if offer.get("assets") != first.get("assets")]
    if odd:
        cause = f"{next(iter(offers))} and {names(odd)} have different revisions of the job's assets"
        raise Refusal(cause, f"{NOTHING} Run assets.yml while they are idle.")
    if len(offers) > 1 and not first["address"]:
        raise Refusal(f"No address of {next(iter(offers))} was found for the others", "Set swift_train_interface.")


def _checkpoint(offers: Offers) -> dict[str, Any]:
    """The reading of the job's folder that has the checkpoint to resume from."""
    request = next(iter(offers.values()))["request"]
    if request["kind"] == "script":
        raise Refusal("A script's job cannot be resumed from here", "Start a new job whose script resumes.")
    runs = {host: offer["files"]["run"] for host, offer in offers.items()}
    newest: dict[str, Any] = max(runs.values(), key=lambda run: run["checkpoint_step"] or 0)
    if not newest["checkpoint"]:
        why = "".join(f": {lack}" for lack in newest["incomplete"][:1])
        shared = "If its files lie on several nodes, copy them together. Otherwise start" if len(runs) > 1 else "Start"
        raise Refusal(f"There is no complete checkpoint in {request['output']}{why}", f"{shared} under a new name.")
    blind = [host for host, run in runs.items() if run["checkpoint"] != newest["checkpoint"]]
    if blind:
        cause = f"{names(blind)} cannot see all of {newest['checkpoint']}"
        raise Refusal(cause, f"{NOTHING} Put the folder on shared storage, or copy it there.")
    return newest


def _launches(offers: Offers, run: Mapping[str, Any], token: str, origin: Origin) -> dict[str, dict[str, Any]]:
    """`run` has the checkpoint to resume from, or is empty."""
    first, launches = next(iter(offers.values())), {}
    request = first["request"] | {"config": _training.config_file(first["request"]["kind"], first["request"]["words"])}
    saves = all(offer["saves"] for offer in offers.values()) and _training.can_save(request)
    command, overridden = _training.command(request, run.get("resume_args", {}), saves)
    attempt = _job_identity.next_attempt(offers, token, origin) | Origin(
        from_step=run.get("checkpoint_step", 0),
        saves=saves,
        container=first["container"],
        image=first["image"],
        assets=first.get("assets", {}),
        processes=first["processes"],
        variables=sorted(set.intersection(*(set(offer["variables"]) for offer in offers.values()))),
    )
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
            "attempt": attempt,
            "command": command,
            "overridden": overridden,
            "env": {} if plain else {name: str(value) for name, value in env.items()},
        }
    return launches


def _resume(offers: Offers, token: str, origin: Origin) -> Decision:
    changes, run = _job_identity.changes_on_resume(offers), _checkpoint(offers)
    notes = [f"Resuming from checkpoint-{run['checkpoint_step']}.", *changes]
    notes += [f"{lack}, and was passed over." for lack in run["incomplete"][:1]]
    notes += ["It holds weights only, so the optimizer's state is not restored."] * run["weights_only"]
    return Decision(launches=_launches(offers, run, token, origin), notes=[" ".join(notes)])


def _require_one_job(offers: Offers) -> None:
    first = next(iter(offers.values()))
    others = [
        host
        for host, offer in offers.items()
        if offer["action"] != first["action"] or (offer["name"] != first["name"] and first["action"] != "stop")
    ]
    if others:
        cause = (
            f"{next(iter(offers))} and {names(others)} have different values of swift_train_name or swift_train_action"
        )
        raise Refusal(cause, "Nothing was done. One run is about one job; choose its nodes with --limit.")


def require_passed(tested: Mapping[str, Tested]) -> None:
    failed = [host for host, result in tested.items() if result["kind"] != "passed"]
    if failed:
        cause = f"{names(failed)} did not pass acceptance ({tested[failed[0]]['reason'].rstrip('.')})"
        raise Refusal(cause, f"{NOTHING} Mend it, or leave it out with --limit.")


def again(offers: Offers, token: str, origin: Origin) -> Decision:
    """For a supervisor, which has ended or fenced off every earlier rank. Without a checkpoint the job begins anew."""
    _check(offers)
    if any(offer["files"]["run"]["checkpoint"] for offer in offers.values()):
        return _resume(offers, token, origin)
    _job_identity.changes_on_resume(offers)
    return Decision(launches=_launches(offers, {}, token, origin), notes=["It had no checkpoint yet."])


def decide(hosts: list[str], offers: Offers, token: str, origin: Origin | None = None) -> Decision:
    """`token` is this run's own. The hosts without an offer could not be asked."""
    _require_one_job(offers)
    first = next(iter(offers.values()))
    if first["action"] not in ("start", "resume"):
        return Decision(launches={}, notes=[])
    lasts = _job_identity.own_ranks(offers).values()
    # A smoke test is meant to be repeated, and an attempt that never took a step has made nothing to lose.
    again = (first["request"] or {}).get("kind") == "smoke" and first["name"] == "smoke"
    has_result = any(last["steps"] for last in lasts) or (bool(lasts) and all(last["code"] == 0 for last in lasts))
    if any(last["running"] for last in lasts) or (first["action"] == "start" and has_result and not again):
        _job_identity.require_same_job(hosts, offers)
        return Decision(launches={}, notes=[])
    silent = [host for host in hosts if host not in offers]
    if silent:
        raise Refusal(f"{names(silent)} could not be asked", f"{NOTHING} The table gives the reason for each.")
    _check(offers)
    _job_identity.require_no_second_copy(offers)
    if first["action"] == "resume":
        return _resume(offers, token, origin or {})
    if not again:
        _job_identity.require_unused_folder(offers)
    return Decision(launches=_launches(offers, {}, token, origin or {}), notes=[])
