"""A supervisor's next round, from the views of the last one. It remembers nothing that the nodes do not know."""

from __future__ import annotations

from ...module_utils._base._errors import Refusal
from .._job import _arguments, _training
from .._job._account import STOPPED, number
from .._job._job_list import SHOWN_AS
from .._report._jobs import Standing
from . import _first_start
from ._diagnosis import PASSED, Going, diagnose
from ._recovery import Recovery
from ._tending import Tending
from ._terms import Round, Terms
from ._views import Claim, Errand, Job, Views, claims, latest, newest


def _closure(job: Job) -> dict[str, str] | None:
    """An operator's stop may have reached some nodes just before this attempt was started on the others."""
    earliest = job.claim["number"] - bool(job.claim.get("automatic"))
    parts = [part for host in job.hosts if (part := job.part(host)) and part["attempt"] >= earliest]
    # Release 0.1.0 left only this.
    stops = [part["stopped"] for part in job.parts.values() if part["stopped"] and not (part["ended"] or part["loan"])]
    closed = [*(part["closed"] for part in parts), *({"state": STOPPED, "reason": f"stopped by {by}"} for by in stops)]
    return next(filter(None, closed), None)


def _carry_on(terms: Terms, job: Job) -> Round:
    tending, closure, found = Tending(terms, job), _closure(job), diagnose(job, terms.stall_timeout)
    if not isinstance(found, Going) and found["kind"] == PASSED:
        return tending.close(PASSED, found["reason"])
    if closure:
        return tending.close(closure["state"], closure["reason"])
    if any(part["lent"] for host in job.hosts if (part := job.part(host))):
        return tending.go_on(Going("its nodes are being changed", runs=False))
    return tending.go_on(found) if isinstance(found, Going) else Recovery(terms, job, found).decide()


def _difference(terms: Terms, claim: Claim) -> str:
    def options(request: _training.Request) -> _arguments.Options:
        own = {"the kind": [request["kind"]], "the folder": [request["output"]]}
        return own | _arguments.of_words(request["words"])

    return _arguments.difference(options(claim["request"]), options(terms.request)) if terms.request else ""


def _is_void(terms: Terms, claim: Claim, views: Views) -> bool:
    """A job that failed before its first step has made nothing to lose, and may be started with mended arguments."""
    ranks = [views.get(host, {}).get("rank") if host in terms.hosts else None for host in claim["hosts"]]
    failed = all(rank and not (rank["running"] or rank["steps"] or rank["resumable"]) for rank in ranks)
    return failed and bool(_difference(terms, claim))


def _require_resumable(terms: Terms, request: _training.Request) -> None:
    if request["kind"] in ("script", "smoke") or _arguments.value_of(_training.options(request), "rlhf_type") == "ppo":
        cause = f"Job {terms.name} is a script, a smoke test or PPO, which cannot be resumed and so not supervised"
        raise Refusal(cause, "Use swift_train_action=start or watch.")


def _current(terms: Terms, known: Claim | None, views: Views) -> Claim | None:
    """A spare's word counts only where the job's own nodes have none to give."""
    own = [views[host] for host in terms.hosts if host in views]
    asks_spares = any(view.get("lost") for view in own) or not terms.hosts
    lead = newest([*claims(own), *filter(None, [known])]) or newest(claims(views.values()) if asks_spares else [])
    return lead and latest(lead, views)


def standing(name: str, claim: Claim | None, views: Views) -> Standing | None:
    """As the list of jobs would show it. None between two attempts."""
    if not claim or any(host not in views for host in claim["hosts"]):
        return None
    job = Job(name, claim, views, 0)
    runs = len(job.ranks) == len(job.hosts) and all(rank["running"] for rank in job.ranks.values())
    found = _closure(job) or ({"state": "running", "reason": ""} if runs else None)
    if not found:
        return None
    state = SHOWN_AS.get(found["state"], found["state"])
    return Standing(name, claim["request"]["output"], state, number(claim), found["reason"])


def decide(terms: Terms, known: Claim | None, views: Views, now: float) -> Round:
    """`known` is the claim of the last round, in case that none of its nodes answers now."""
    if not views:
        return Round(None, dict.fromkeys(terms.hosts or terms.spares, Errand()))
    claim = _current(terms, known, views)
    if not claim and any(view.get("lost") for view in views.values()) and not set(terms.spares) <= set(views):
        return Round(None, dict.fromkeys([*terms.hosts, *terms.spares], Errand()))
    if claim and not _is_void(terms, claim, views):
        if any(host not in views for host in claim["hosts"]):
            return Round(claim, dict.fromkeys(claim["hosts"], Errand()))
        _require_resumable(terms, claim["request"])
        if _difference(terms, claim):
            remedy = "Leave out swift_train_args to supervise that job. For a new one, choose another swift_train_name."
            raise Refusal(f"Job {terms.name} exists with other arguments: {_difference(terms, claim)}", remedy)
        lacking = sorted(set(claim.get("variables", [])) - set(terms.variables))
        if lacking:
            cause = f"Job {terms.name} was started with {', '.join(lacking)} in swift_train_env, which no node keeps"
            raise Refusal(cause, "Give the supervisor the same swift_train_env.")
        return _carry_on(terms, Job(terms.name, claim, views, now))
    if terms.request:
        _require_resumable(terms, terms.request)
    return _first_start.decide(terms, views, now)
