"""How a node's ranks reach the other nodes: by which interface, adapters and port."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ...module_utils._base import _values
from ...module_utils._gpu import _rdma
from ...module_utils._job._job_survey import LAUNCH_VARIABLES
from .._core._answers import Network
from .._core._settings import Variables


@dataclass(frozen=True)
class Wiring:
    # Those of swift_train_env that may enter a plan.
    env: dict[str, str]
    interface: str | None
    adapters: _rdma.Choice
    master_port: int | None

    @classmethod
    def read(cls, given: Variables) -> Wiring:
        own = given.parsed("swift_train_env", _values.environment)
        adapters = "swift_train_adapters" if given["swift_train_adapters"] else "metax_rdma_adapters"
        return given.fill(
            cls,
            "swift_train_",
            env={name: own[name] for name in LAUNCH_VARIABLES if name in own},
            adapters=given.parsed(adapters, _rdma.Choice.parse),
        )


class Route(NamedTuple):
    interface: str | None
    address: str | None
    port: int
    # What a rank gets besides the user's own variables.
    env: dict[str, str]
    notes: list[str]


def _selected(pattern: str, interfaces: list[str]) -> str:
    """MCCL takes a list of beginnings. After = they are whole names, and after ^ those to leave out."""
    entries = [entry.strip() for entry in pattern.lstrip("^=").split(",")]
    exact, excludes = "=" in pattern[:2], pattern.startswith("^")
    fitting = [name for entry in entries for name in interfaces if name == entry]
    fitting += [name for entry in entries for name in interfaces if name.startswith(entry) and not exact]
    others = [name for name in interfaces if name not in fitting and name != "lo"]
    return next(iter(others if excludes else fitting), pattern)


def _adapters(choice: _rdma.Choice, network: Network) -> tuple[list[str], list[str]]:
    """Those to use, and those that are left out only for their place."""
    active = [port for port in network["rdma"] if port["state"] == _rdma.ACTIVE]
    allowed, chosen = [port for port in active if not _rdma.is_among(port, choice.excluded)], choice.of(active)
    if choice.named:
        return list(choice.named), []
    # An adapter's bare name would bring its excluded port back.
    split = {name.partition(":")[0] for name in choice.excluded}
    names = [_rdma.name_of(port) if port["adapter"] in split else port["adapter"] for port in chosen]
    return list(dict.fromkeys(names)), list(dict.fromkeys(port["adapter"] for port in allowed if port not in chosen))


def route(wiring: Wiring, env: Mapping[str, str], network: Network) -> Route:
    """`env` has what the job's variables would be without ours."""
    pattern = wiring.interface or env.get("MCCL_SOCKET_IFNAME") or network["interface"]
    # The node's own interface first, so that no bridge of Docker's is taken for it.
    interfaces = sorted(network["addresses"], key=lambda name: name != network["interface"])
    interface, notes = pattern and _selected(pattern, interfaces), []
    both = {"MCCL_SOCKET_IFNAME": pattern, "GLOO_SOCKET_IFNAME": interface}
    derived = {name: value for name, value in both.items() if value and (wiring.interface or name not in env)}
    if any(wiring.adapters) or "MCCL_IB_HCA" not in env:
        names, far = _adapters(wiring.adapters, network)
        # Without the sign, mlx5_1 would also select mlx5_10.
        derived |= {"MCCL_IB_HCA": "=" + ",".join(names)} if names else {}
        derived |= {"MCCL_IB_DISABLE": "1"} if wiring.adapters.excluded and not names else {}
        said = f"MCCL is not given {', '.join(far)}, far from every GPU. metax_rdma_adapters names other adapters."
        notes += [said] * bool(far)
    port = wiring.master_port or network["port"]
    return Route(interface, network["addresses"].get(interface or ""), port, derived, notes)
