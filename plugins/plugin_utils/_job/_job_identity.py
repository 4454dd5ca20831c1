"""A job is its name, its arguments and its folder. No other job takes any of them by accident."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, cast

from ...module_utils._base._errors import Refusal
from .._report._table import names
from . import _account, _arguments, _training
from ._account import Origin
from ._causes import Rank
from ._training import Request

# What each node's plan brings to the job.
Offers = Mapping[str, Mapping[str, Any]]
NOTHING = "Nothing was started."
ANOTHER_NAME = "choose another swift_train_name."
# What a checkpoint is a checkpoint of.
FIXED = ("the kind", "model", "mcore_model", "tuner_type", "rlhf_type")


def own_ranks(offers: Offers) -> dict[str, Rank]:
    """Without those whose folder a later attempt has taken."""
    lasts = {host: offer["last"] for host, offer in offers.items() if offer["last"]}
    return {host: last for host, last in lasts.items() if last["running"] or not last["moved_to"]}


def _compared(old: Request, new: Request) -> tuple[_arguments.Options, _arguments.Options]:
    def terms(job: Request) -> _arguments.Options:
        own = {"the kind": job["kind"], "the script": job["script"], "the folder": job["output"]}
        # Release 0.1.0 did not record what the configuration file held.
        options = _training.options(job) if "configured" in old else _arguments.of_words(job["words"])
        return {name: [value] for name, value in own.items() if value} | options

    return terms(old), terms(new)


def require_same_job(hosts: list[str], offers: Offers) -> None:
    """Before a run attaches to a job that exists."""
    for host, last in own_ranks(offers).items():
        offer = offers[host]
        if set(last["hosts"]) != set(hosts):
            remedy = f"Pass --limit {','.join(last['hosts'])}, or another name."
            raise Refusal(f"Job {offer['name']} belongs to other nodes", remedy)
        difference = offer["has_arguments"] and _arguments.difference(*_compared(offer["earlier"], offer["request"]))
        if difference:
            remedy = f"{NOTHING} To see that job, pass -e swift_train_action=watch. For a new one, {ANOTHER_NAME}"
            raise Refusal(f"Job {offer['name']} exists with other arguments: {difference}", remedy)


def _holder(offers: Offers) -> Mapping[str, Any] | None:
    """The last attempt in the folder. One of release 0.1.0 is known only to its own nodes."""
    output = next(iter(offers.values()))["request"]["output"]
    claims = [offer["files"]["holder"] for offer in offers.values() if offer["files"]["holder"]]
    own = [
        {**last["origin"], **last, "number": last["attempt"], "request": offers[host]["earlier"]}
        for host, last in own_ranks(offers).items()
        if last["output"] == output
    ]
    return max(claims + own, key=lambda attempt: attempt["number"], default=None)


def _is_own(offers: Offers) -> bool:
    holder = _holder(offers)
    return bool(holder) and any(last["id"] == holder["id"] for last in own_ranks(offers).values() if holder)


def _whose(offers: Offers) -> str:
    holder = _holder(offers)
    return f"a job of {holder['owner']} on {names(holder['hosts'])}" if holder else "a run that these nodes do not know"


def require_no_second_copy(offers: Offers) -> None:
    """The folder shows ranks on nodes that this run does not ask."""
    hosts = dict(enumerate((_holder(offers) or {}).get("hosts", [])))
    for offer in offers.values():
        if any(hosts.get(rank) not in offers for rank in offer["files"]["live_ranks"]):
            remedy = f"{NOTHING} Stop that job, or {ANOTHER_NAME} A job on a dead node counts as running for 90 s more."
            raise Refusal(f"{offer['request']['output']} is in use by {_whose(offers)}", remedy)


def require_unused_folder(offers: Offers) -> None:
    output, files = next(iter(offers.values()))["request"]["output"], [offer["files"] for offer in offers.values()]
    saved, own = any(item["has_checkpoints"] for item in files), _is_own(offers)
    if saved or (not own and any(item["has_results"] for item in files)):
        cause = f"{output} already holds {'checkpoints' if saved else 'the results'}" + f" of {_whose(offers)}" * (
            not own
        )
        raise Refusal(cause, f"{NOTHING} Pass -e swift_train_action=resume to carry that on, or {ANOTHER_NAME}")


def changes_on_resume(offers: Offers) -> list[str]:
    """A job's own nodes may resume it with a smaller batch or more steps. Others must show that they mean this job."""
    first, holder = next(iter(offers.values())), _holder(offers)
    if not holder:
        return []
    for path, revision in holder.get("assets", {}).items():
        if first.get("assets", {}).get(path, revision) != revision:
            cause = f"{path} was {revision} when job {first['name']} last ran, and is now {first['assets'][path]}"
            raise Refusal(cause, f"{NOTHING} Put the old asset revision back and run assets.yml, or {ANOTHER_NAME}")
    old, new = _compared(holder["request"], first["request"])
    # The folder may have been copied, or be mounted in another place.
    old["the folder"] = new["the folder"]
    difference = _arguments.difference(old, new)
    if difference and not first["has_arguments"]:
        remedy = f"{NOTHING} Give swift_train_args to resume with these, or restore the configuration file."
        raise Refusal(f"The arguments of job {first['name']} have changed: {difference}", remedy)
    if difference and (not _is_own(offers) or set(FIXED) & set(_arguments.differing(old, new))):
        cause = f"{first['request']['output']} belongs to {_whose(offers)} with other arguments: {difference}"
        raise Refusal(cause, f"{NOTHING} Resume that job with its own arguments, or {ANOTHER_NAME}")
    moved = [f"It ran on {names(holder['hosts'])} before."] * (set(holder["hosts"]) != set(offers))
    return [f"Its arguments have changed: {difference}."] * bool(difference) + moved


def _carried_on(offers: Offers, holder: Mapping[str, Any], now: float) -> _account.Account:
    """The time for which an operator had stopped the job is not held against it."""
    lasts: dict[str, Rank] = {host: {**rank, "seen": now} for host, rank in own_ranks(offers).items()}
    ranks = {host: rank for host, rank in lasts.items() if rank["attempt"] == holder["number"]}
    files = max((offer["files"] for offer in offers.values()), key=lambda item: item["run"]["checkpoint_step"] or 0)
    ending, seconds = _account.ending_of(ranks), now - holder.get("at", now)
    seconds -= min((rank["ended_ago"] for rank in ranks.values() if ending["kind"] == _account.STOPPED), default=0)
    return _account.closed(cast(Origin, holder), _account.Progress(files["pace"], files["run"]), ending, seconds)


def next_attempt(offers: Offers, token: str, origin: Origin) -> Origin:
    """What `origin` says stands."""
    first, holder = next(iter(offers.values())), _holder(offers)
    job: Mapping[str, Any] = holder if holder and first["action"] == "resume" else {"id": token, "owner": None}
    taken = [max(offer["files"]["attempts"], (offer["last"] or {}).get("attempt", 0)) for offer in offers.values()]
    attempt = Origin(
        id=job["id"], owner=job["owner"] or first["module"]["lease"]["owner"], number=max(taken) + 1, token=token
    )
    attempt["account"] = _carried_on(offers, job, origin.get("at", 0)) if job is holder else _account.NEW
    attempt["left"] = {host: item for host, item in job.get("left", {}).items() if host not in offers}
    return attempt | origin
