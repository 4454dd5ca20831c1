"""The table of operations: the options of each, and the code that carries it out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable

from .._base._processes import boot_id
from .._container import _launch, _leftovers, _prune, _switch, _verify
from .._driver import _driver_change, _driver_store
from .._gpu import _health
from .._safety import _gate, _hold, _lease, _operation
from .._safety._operation import Result

TEXT = {"type": "str", "required": True}
WORDS = {"type": "list", "elements": "str", "default": []}
GUARDS = {"gate": _gate.ARGUMENT, "lease": _lease.ARGUMENT}
TURN = {"name": TEXT, "verify": _verify.ARGUMENT, **GUARDS, "hooks": _operation.HOOKS, "health": _health.ARGUMENT}
DRIVER = {
    **TURN,
    "driver": _driver_store.ARGUMENT,
    "agents": WORDS,
    "agent_containers": WORDS,
    "one_way": {"type": "bool", "default": False},
    "reboot": {"type": "str", "choices": ["never", "needed", "always"], "default": "never"},
    "reboot_timeout": {"type": "int", "default": 1800},
    "controller": {"type": "str"},
}
PRUNE = {
    **GUARDS,
    "wanted": WORDS,
    "named": WORDS,
    "cache_days": {"type": "float", "default": 0},
    "everything": {"type": "bool", "default": False},
}
HOLD = {"state": {**TEXT, "choices": ["present", "absent"]}, "who": TEXT, "why": {"type": "str"}}


@dataclass(frozen=True)
class Operation:
    options: dict[str, Any]
    act: Callable[[dict[str, Any]], Result]
    preview: Callable[[dict[str, Any]], Result] | None = None


def _locked(title: str, work: Callable[[dict[str, Any]], Result]) -> Callable[[dict[str, Any]], Result]:
    return lambda params: _operation.perform(params["lease"], title.format(**params), lambda: work(params))


def _list_leftovers(params: dict[str, Any]) -> Result:
    items = _leftovers.survey(params)
    going = sum(not item.kept for item in items)
    said = f"would remove {going} of {len(items)} items"
    return _operation.result("planned", said, going > 0, details=[_prune.describe(item) for item in items])


def _set_hold(params: dict[str, Any], dry: bool = False) -> Result:
    return (_hold.hold if params["state"] == "present" else _hold.unhold)(params, dry)


OPERATIONS = {
    "switch": Operation(
        {**TURN, "candidate": TEXT, "release": TEXT, "stamp": TEXT}, _locked("switch {name}", _switch.switch)
    ),
    "rollback": Operation(TURN, _locked("rollback {name}", _switch.rollback)),
    "recover": Operation(TURN, _locked("recover {name}", _switch.recover)),
    "mark": Operation(
        {"name": TEXT, "reject": WORDS, "accept": WORDS, "stamp": TEXT, "lease": _lease.ARGUMENT},
        _locked("mark {name}", _switch.mark),
    ),
    "launch": Operation(
        {**TURN, "candidate": TEXT, "health": {**_health.ARGUMENT, "required": False}},
        _locked("the launch of {name}", _launch.launch),
    ),
    "prepare_driver": Operation(DRIVER, _locked("prepare driver", _driver_change.prepare)),
    "change_driver": Operation(DRIVER, _locked("change driver", _driver_change.change)),
    "prune": Operation(
        PRUNE,
        lambda params: _locked("decommission" if params["everything"] else "prune", _prune.prune)(params),
        _list_leftovers,
    ),
    "hold": Operation(HOLD, _set_hold, lambda params: _set_hold(params, dry=True)),
}


def run(name: str, arguments: dict[str, Any], check_mode: bool = False) -> Result:
    operation = OPERATIONS[name]
    act = operation.preview if check_mode and operation.preview else operation.act
    return {**_operation._attempt(lambda: act(arguments)), "boot": boot_id()}
