"""Starts a job under supervision, once its spares are known to share its folder."""

from __future__ import annotations

from ...module_utils._base._errors import Refusal
from ...module_utils._base._values import digest
from ...module_utils._job._attempt_files import UNSEEN
from .._job import _job_launch
from .._job._job_identity import NOTHING
from .._report._table import names
from ._terms import Round, Terms
from ._views import Errand, Views, deed


def _troubles(views: Views, name: str) -> dict[str, str]:
    return {host: view["did"][name] for host, view in views.items() if view.get("did", {}).get(name)}


def _sharing(terms: Terms, views: Views) -> Round | None:
    """One node leaves a mark in the folder, and all others look for it."""
    first, everyone = terms.hosts[0], [*terms.hosts, *terms.spares]
    did = views[first].get("did", {})
    if "see" not in did and "mark" not in did:
        return Round(None, {host: Errand([deed("mark", token=terms.token)] * (host == first)) for host in terms.hosts})
    if did.get("mark"):
        raise Refusal(f"{first} cannot write to {terms.output}: {did['mark']}", NOTHING)
    if "see" not in did:
        errands = {host: Errand([deed("see", token=terms.token)], offer=host in terms.hosts) for host in everyone}
        return Round(None, errands)
    blind = [host for host, said in _troubles(views, "see").items() if said == UNSEEN]
    if blind:
        cause = f"{names(blind)} cannot see what {first} writes to {terms.output}, so no spare could resume the job"
        raise Refusal(cause, f"{NOTHING} Put swift_train_output_folder on shared storage, or name no spares.")
    return None


def decide(terms: Terms, views: Views, now: float) -> Round:
    silent = [host for host in terms.hosts if views.get(host, {}).get("lost")]
    if silent:
        raise Refusal(f"{names(silent)} could not be asked ({views[silent[0]]['said']})", NOTHING)
    if not terms.request:
        raise Refusal(f"There is no job {terms.name} on these nodes", "Set swift_train_args to start one.")
    if not terms.hosts:
        raise Refusal("All of this run's nodes are spares", f"{NOTHING} Choose the job's nodes with --limit.")
    for host, said in _troubles(views, "start").items():
        raise Refusal(f"{host} did not start: {said}", NOTHING)
    if any(host not in views for host in terms.hosts):
        return Round(None, dict.fromkeys(terms.hosts, Errand()))
    proving = _sharing(terms, views) if terms.spares else None
    if proving or any("offer" not in views[host] for host in terms.hosts):
        return proving or Round(None, dict.fromkeys(terms.hosts, Errand(offer=True)))
    offers = {host: offer for host in terms.hosts if (offer := views[host]["offer"])}
    for host in (host for host in terms.hosts if host not in offers):
        raise Refusal(f"{host} is not ready ({views[host]['unfit'].rstrip('.')})", NOTHING)
    # Two supervisors that start the same job at once then make the same attempt.
    token = digest(
        [terms.hosts, terms.request, [(item["files"]["attempts"], item["port"]) for item in offers.values()]]
    )
    launches = _job_launch.decide(terms.hosts, offers, token, {"at": now, "supervised": True})["launches"]
    if launches and terms.accept_first:
        if any("tested" not in views[host] for host in terms.hosts):
            return Round(None, dict.fromkeys(terms.hosts, Errand()), trial=terms.hosts)
        _job_launch.require_passed({host: views[host]["tested"] for host in terms.hosts})
    unproven = [host for host in terms.spares if views[host].get("lost") or views[host]["did"]["see"]]
    news = f"starting on {names(terms.hosts)}." + f" It is not proven that {names(unproven)} shares the folder." * bool(
        unproven
    )
    if not launches:
        return Round(None, dict.fromkeys(terms.hosts, Errand()))
    return Round(None, {host: Errand([deed("start", launch=launch)]) for host, launch in launches.items()}, news=news)
