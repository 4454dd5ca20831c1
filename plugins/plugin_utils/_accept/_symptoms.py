"""The likely causes of a pair's failure, in words."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ._dossier import Link, Run
from ._kinds import usual

# What a node's call to its partner came to, as the partner's fault and as the node's own.
CALLS = {
    "refused": ("its port {port} is closed", "its calls to port {other} are refused"),
    "dropped": ("traffic to its port {port} is dropped", "its calls to port {other} are dropped"),
    "unreachable": ("there is no route to its address {address}", "it has no route to the others"),
    "stranger": ("its address {address} leads to another machine", "the others' addresses lead elsewhere"),
    "stalled": ("small packets pass, but large ones do not, as with an MTU that differs",) * 2,
}


def of_failure(run: Run, their_run: Run, link: Link, other: Link) -> str:
    """As the fault of the node that has `run` and `link`."""
    own, theirs = run["trouble"], their_run["trouble"]
    if own and own["kind"] == "taken":
        return f"its port {link['port']} is taken"
    for side, trouble in enumerate((theirs, own)):
        if trouble and trouble["kind"] in CALLS:
            return CALLS[trouble["kind"]][side].format(**link, other=other["port"])
    if run["wrong"] or their_run["wrong"]:
        return "the all-reduce gave a wrong sum"
    troubles = [trouble for trouble in (own, theirs) if trouble]
    said = next((trouble["said"][:300] for trouble in troubles if trouble["said"]), "")
    if all(trouble["kind"] != "hang" for trouble in troubles):
        return f"the all-reduce failed: {said}"
    hint = "a firewall may drop other ports, or RDMA may fail"
    return f"port {link['port']} answers, but the all-reduce hung; {hint}" + f" ({said})" * bool(said)


def usual_link(links: Iterable[Link]) -> dict[str, object]:
    usable = [link for link in links if link["address"]]
    return {key: usual(link.get(key) for link in usable) for key in ("interface", "subnet", "mtu")}


def odd_mtu(link: Link, mtu: object) -> str | None:
    is_odd = mtu and link["mtu"] and mtu != link["mtu"]
    return f"{link['interface']} has the MTU {link['mtu']}, and its peers {mtu}" if is_odd else None


def hints(link: Link, other: Link, like: Mapping[str, object]) -> str:
    """A routed fabric has many subnets, so an odd one is told only of a node that has failed."""
    is_odd = any(like[key] not in (None, link.get(key)) for key in ("interface", "subnet"))
    theirs = " in ".join(str(like[key]) for key in ("interface", "subnet") if like[key])
    interface = f"{link['interface']} in {link['subnet']} may be the wrong interface, since its peers use {theirs}"
    return "".join(f"; {hint}" for hint in (is_odd and interface, odd_mtu(link, like["mtu"] or other["mtu"])) if hint)
