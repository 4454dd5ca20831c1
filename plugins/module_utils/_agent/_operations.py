"""The table of operations: the options of each, and the code that carries it out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, Mapping

from .._assets import _upkeep
from .._assets._store import Store
from .._base import _processes
from .._base._errors import Refusal
from .._base._outcome import Outcome, Result
from .._container import _launch, _prune, _retire, _switch, _verification
from .._container._leftovers import Choice
from .._driver import _driver_change, _driver_store, _maintenance
from .._driver._neighbours import Neighbours
from .._driver._outage import NodeOrder
from .._gpu import _health, _unattended
from .._safety import _claims, _drain, _gate, _journal, _lease, _operation
from .._service import _hold, _quarantine, _slurm

TEXT = {"type": "str", "required": True}
WORDS = {"type": "list", "elements": "str", "default": []}
GUARDS = {"gate": _gate.ARGUMENT, "lease": _lease.ARGUMENT}
TURN = {"name": TEXT, "verify": _verification.ARGUMENT, **GUARDS, "hooks": _drain.ARGUMENT, "health": _health.ARGUMENT}
OUTAGE = {
    **TURN,
    "agents": WORDS,
    "agent_containers": WORDS,
    "servers": {"type": "dict"},
    "reboot_timeout": {"type": "int", "default": 1800},
    "controller": {"type": "str"},
}
DRIVER = {
    **OUTAGE,
    "driver": _driver_store.ARGUMENT,
    "one_way": {"type": "bool", "default": False},
    "reboot": {"type": "str", "choices": ["never", "needed", "always"], "default": "never"},
}
MAINTAIN = {
    **OUTAGE,
    "command": WORDS,
    "timeout": {"type": "int", "default": 3600},
    "reboot": {"type": "bool", "default": False},
}
PRUNE = {
    **GUARDS,
    "wanted": WORDS,
    "named": WORDS,
    "cache_days": {"type": "float", "default": 0},
    "everything": {"type": "bool", "default": False},
}
ASSETS = {"folder": TEXT, "revisions": WORDS, "elsewhere": {"type": "dict", "default": {}}, **GUARDS}
HOLD = {"state": {**TEXT, "choices": ["present", "absent"]}, "who": TEXT, "why": {"type": "str"}}


class Arguments:
    """An operation's validated arguments, and the values that the node's code takes."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.given = given

    def pick(self, *names: str) -> list[Any]:
        return [self.given[name] for name in names]

    @property
    def gate(self) -> _gate.Policy:
        return _gate.Policy.parse(self.given["gate"])

    @property
    def lease(self) -> _lease.Lease:
        return _lease.Lease(**self.given["lease"])

    @property
    def hooks(self) -> _drain.Hooks:
        return _drain.Hooks(**self.given["hooks"])

    @property
    def order(self) -> _launch.Order:
        health = _health.Standard(**self.given["health"]) if self.given.get("health") else None
        return _launch.Order(self.given["name"], _verification.Verification(**self.given["verify"]), self.gate, health)

    @property
    def node_order(self) -> NodeOrder:
        servers = {self.given["name"]: None} if self.given.get("servers") is None else self.given["servers"]
        return NodeOrder(
            self.order, Neighbours(*self.pick("agent_containers", "agents")), servers, *self.pick("controller")
        )

    @property
    def driver_order(self) -> _driver_change.DriverOrder:
        driver = _driver_store.Driver(**self.given["driver"])
        return _driver_change.DriverOrder(driver, self.node_order, *self.pick("one_way", "reboot"))

    @property
    def assets(self) -> tuple[Store, list[str], Mapping[str, str]]:
        return Store(self.given["folder"]), self.given["revisions"], self.given["elsewhere"]

    @property
    def choice(self) -> Choice:
        return Choice(*self.pick("wanted", "named", "cache_days", "everything"))


Act = Callable[[Arguments], Result]


@dataclass(frozen=True)
class Operation:
    options: Mapping[str, object]
    act: Act
    # What it does in check mode, if it has one.
    preview: Act | None = None


def _locked(title: str, act: Act) -> Act:
    """Runs it detached and under the lock. The title is for other operators and the audit log."""
    return lambda args: _operation.perform(args.lease, title.format(**args.given), lambda: act(args))


def _turn(title: str, act: Act, on_success: str = "passed") -> Act:
    """Also hands the node back afterwards."""
    return _locked(title, lambda args: _launch.turn(args.order, args.hooks, lambda: act(args), on_success))


def _outage(title: str, act: Act) -> Act:
    """The monitor's mx-smi would keep the module loaded, and would find the GPUs gone."""

    def unwatched(args: Arguments) -> Result:
        with _unattended.paused(args.given["health"]["timeout"] + 5):
            return act(args)

    return _turn(title, unwatched)


def _launch_container(args: Arguments) -> Result:
    return _launch.launch(args.order, args.given["candidate"], args.hooks if args.given.get("hooks") else None)


def _maintain(args: Arguments) -> Result:
    return _maintenance.maintain(
        args.node_order, _maintenance.Task(*args.pick("command", "timeout", "reboot")), args.hooks
    )


def _remove_leftovers(args: Arguments) -> Result:
    title = "decommission" if args.choice.everything else "prune"
    return _locked(title, lambda _args: _prune.prune(args.choice, args.gate))(args)


def _set_hold(args: Arguments, dry: bool = False) -> Result:
    state, who, why = args.pick("state", "who", "why")
    return _hold.place(who, why, dry) if state == "present" else _hold.clear(who, dry)


def _clear_quarantine(args: Arguments, dry: bool = False) -> Result:
    existing = _quarantine.describe()
    if not existing:
        return Result(Outcome.PASSED, "had no quarantine")
    trouble = _health.obstacle(_health.Standard(**args.given["health"]))
    if trouble:
        raise Refusal(f"The quarantine stays, since {trouble}", "Mend the node first.")
    if dry:
        return Result(Outcome.PLANNED, f"would no longer be {existing}", True)
    has_open_work = any(journal.drained for journal in _journal.of_node())
    other = _quarantine.clear(args.given["who"], args.given["timeout"], has_open_work)
    done = Result(Outcome.PASSED, f"no longer {existing}", True)
    return done.also(_slurm.kept_for(other)) if other else done


OPERATIONS = {
    "switch": Operation(
        {**TURN, "candidate": TEXT, "release": TEXT, "stamp": TEXT},
        _turn(
            "switch {name}",
            lambda args: _switch.switch(args.order, args.hooks, *args.pick("candidate", "release", "stamp")),
        ),
    ),
    "rollback": Operation(TURN, _turn("rollback {name}", lambda args: _switch.rollback(args.order, args.hooks))),
    "recover": Operation(TURN, _turn("recover {name}", lambda args: _switch.recover(args.order), "recovered")),
    "retire": Operation(TURN, _turn("retire {name}", lambda args: _retire.retire(args.order))),
    "mark": Operation(
        {"name": TEXT, "reject": WORDS, "accept": WORDS, "stamp": TEXT, "lease": _lease.ARGUMENT},
        _locked("mark {name}", lambda args: _switch.mark(*args.pick("name", "reject", "accept", "stamp"))),
    ),
    "launch": Operation(
        {
            **TURN,
            "candidate": TEXT,
            "hooks": {**_drain.ARGUMENT, "apply_defaults": False},
            "health": {**_health.ARGUMENT, "required": False},
        },
        _locked("the launch of {name}", _launch_container),
    ),
    "unstage": Operation(
        {"name": TEXT, "release": TEXT, "lease": _lease.ARGUMENT},
        _locked("unstage {name}", lambda args: _prune.unstage(*args.pick("name", "release"))),
    ),
    "claim": Operation(
        {"subject": TEXT, "goal": TEXT, "run": TEXT, "over": {"type": "str"}, "lease": _lease.ARGUMENT},
        lambda args: _claims.place(args.lease, *args.pick("subject", "goal", "run", "over")),
    ),
    "unclaim": Operation({"subject": TEXT, "goal": TEXT}, lambda args: _claims.lift(*args.pick("subject", "goal"))),
    "prepare_driver": Operation(
        DRIVER, _locked("prepare driver", lambda args: _driver_change.prepare(args.driver_order))
    ),
    "change_driver": Operation(
        DRIVER, _outage("change driver", lambda args: _driver_change.change(args.driver_order, args.hooks))
    ),
    "maintain": Operation(MAINTAIN, _outage("maintain", _maintain)),
    "prune": Operation(PRUNE, _remove_leftovers, lambda args: _prune.preview(args.choice, args.gate)),
    "move_assets": Operation(ASSETS, _locked("move assets", lambda args: _upkeep.move(*args.assets, args.gate))),
    "prune_assets": Operation(
        ASSETS,
        _locked("prune assets", lambda args: _upkeep.prune(*args.assets, args.gate)),
        lambda args: _upkeep.preview(*args.assets),
    ),
    "hold": Operation(HOLD, _set_hold, lambda args: _set_hold(args, dry=True)),
    "unquarantine": Operation(
        {"who": TEXT, "timeout": {"type": "int", "default": 30}, "health": _health.ARGUMENT},
        _clear_quarantine,
        lambda args: _clear_quarantine(args, dry=True),
    ),
}


def run(name: str, arguments: Mapping[str, Any], check_mode: bool = False) -> dict[str, object]:
    """Carries out an operation whose arguments have been validated, and gives the module's result."""
    operation = OPERATIONS[name]
    act = operation.preview if check_mode and operation.preview else operation.act
    return {**_operation.attempt(lambda: act(Arguments(arguments))).as_dict(), "boot": _processes.boot_id()}
