"""Changes a node's driver, its parameters or its running Docker. Work that is cut off goes on at the next call."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Mapping

from .._base._errors import Deferred, Refusal
from .._base._files import read_text
from .._base._outcome import Outcome, Result
from .._base._versions import is_release
from .._docker import _daemon_config, _daemon_start
from .._gpu import _hardware, _health
from .._safety import _frame, _gate, _journal, _reboot
from .._safety._drain import Hooks
from .._safety._frame import NoWayBack
from .._safety._gate import Purpose
from . import _driver_store, _kernel_module, _neighbours
from ._driver_store import Driver
from ._outage import NodeOrder, Outage


@dataclass(frozen=True)
class DriverOrder:
    driver: Driver
    node: NodeOrder
    one_way: bool
    # never, needed or always.
    reboot: str


def _wants_another(driver: Driver) -> bool:
    return bool(driver.version and not is_release(_driver_store.current_release() or "", driver.version))


def _unversioned_module() -> str | None:
    """What runs, where the file on disk has no version that could show whether an installer has replaced it."""
    module = _hardware.kernel_module()
    return None if module["installed_version"] else module["loaded_version"]


def prepare(order: DriverOrder) -> Result:
    """Fetches the new release and keeps the old one. It only downloads, so it is safe beside a job."""
    if not _wants_another(order.driver) or _journal.of_driver().entries:
        return Result(Outcome.PASSED, "nothing to fetch")
    release = _driver_store.fetch(order.driver)
    if not _driver_store.keep_current(order.driver) and not order.one_way:
        raise Refusal(
            f"There is no way back: the installer of driver {_driver_store.current_release() or 'in use'} is gone",
            "Nothing was changed. To go on without one, pass -e metax_driver_one_way=true.",
        )
    return Result(Outcome.PASSED, f"driver {release} is on the node", True)


class DriverChange(Outage):
    """The journal holds the goals `forward` and `back`, and how far the present goal has got.

    `installed` says that its files are in place, `reload` that the module must still be loaded afresh, and `touched`
    that the module which ran at the beginning may be gone. `docker_keys` wait for Docker's next start, and
    `docker_failure` says why it did not take them. `replaced` is a version of the module that must no longer be loaded
    afterwards.
    """

    def __init__(self, order: DriverOrder) -> None:
        super().__init__(order.node, _journal.of_driver())
        self.order = order
        self.was_sick = bool(self.journal.entries.get("sick"))
        # For the result, which is made after the journal has closed.
        self.docker_failure: str | None = None
        self.module_version: str | None = None

    def _ends_containers(self) -> bool:
        return self.order.reboot == "always" or bool(_daemon_config.awaiting_restart())

    def admit(self) -> None:
        self.require_stoppable(Purpose.DRIVER, self._ends_containers())
        if self._ends_containers():
            _daemon_start.check()
        if self.order.reboot == "always":
            _reboot.check(self.node.controller)

    def plan(self) -> dict[str, object]:
        driver, health = self.order.driver, self.node.container.health
        new = old = None
        if driver.version and _wants_another(driver):
            new, old = _driver_store.kept(driver.version), _driver_store.keep_current(driver)
            if not new or not (old or self.order.one_way):
                raise Refusal("The installers are not on the node", "Run upgrade_driver.yml from its start.")
        wanted, present = _kernel_module.options_text(driver.parameters), read_text(_kernel_module.OPTIONS) or ""
        differs = _kernel_module.parameters(driver.parameters) != driver.parameters
        self.was_sick = bool(health and _health.obstacle(health))
        return {
            "forward": {"release": new, "options": wanted},
            "back": {"release": old, "options": present},
            "reload": bool(new or differs or wanted != present),
            **self.neighbours(),
            "sick": self.was_sick,
            "replaced": _unversioned_module() if new and old else None,
            **dict.fromkeys(("installed", "touched"), False),
            **dict.fromkeys(("boot", "error"), None),
        }

    def _prepare_docker(self) -> None:
        removed = _daemon_start.prepare()
        self.remarks += [f"{key} was taken out of daemon.json, since dockerd has it as a flag" for key in removed]
        keys = _daemon_config.awaiting_restart()
        if keys:
            self.journal.note(docker_keys=keys)

    def _restart_docker(self) -> None:
        """A key that Docker does not take is no fault of the driver, so the change of the driver goes on."""
        self._prepare_docker()
        self.require_idle(Purpose.STEP, ends_containers=True)
        failure = _daemon_start.bring_up("restart")
        self.journal.note(docker_keys=None, docker_failure=failure and str(failure))

    def _see_to_docker(self) -> None:
        """After a boot or a kill that came between the new keys and their first start."""
        keys = self.journal.entries.get("docker_keys")
        if keys and not _daemon_config.awaiting_restart():
            failure = _daemon_start.after_first_start(keys)
            self.journal.note(docker_keys=None, docker_failure=failure and str(failure))

    def _unload_or_reboot(self) -> None:
        stuck = "a reboot is wanted" if self.order.reboot == "always" else _kernel_module.unload()
        if stuck and self.order.reboot == "never":
            holders, remedy = _neighbours.holders(), "To allow a reboot, set metax_driver_reboot."
            if holders:
                stuck += f"; a GPU is held by {holders}"
                remedy = f"List an agent in metax_driver_agents or metax_driver_agent_containers. {remedy}"
            raise Refusal(f"The module cannot be unloaded: {stuck}", remedy)
        if stuck:
            _reboot.check(self.node.controller)
            self._prepare_docker()
            self.require_idle(Purpose.STEP, ends_containers=True)
            _reboot.request(self.journal)

    def _activate(self) -> None:
        entries, module = self.journal.entries, _hardware.kernel_module()
        outdated = entries["reload"] or not module["loaded"] or _hardware.is_stale(module)
        reboot_wanted = self.order.reboot == "always" and not entries["error"]
        if not _reboot.has_happened(self.journal) and (outdated or reboot_wanted):
            self._unload_or_reboot()
        self.journal.note(touched=True, reload=False)
        _kernel_module.load()
        if _daemon_config.awaiting_restart():
            self._restart_docker()

    def _reach(self, goal: str) -> None:
        entries = self.journal.entries
        if self.resumed:
            self._see_to_docker()
            _neighbours.thaw(self.stopped)
            self.require_idle(Purpose.STEP, self._ends_containers())
        _neighbours.stop(self.stopped, self.gate.forced)
        if not entries["installed"]:
            self.require_idle(Purpose.STEP, ends_containers=False)
            _kernel_module.write_options(entries[goal]["options"])
            if entries[goal]["release"]:
                _driver_store.install(entries[goal]["release"], self.order.driver)
            self.journal.note(installed=True)
        self._activate()

    def _prove(self, parameters: Mapping[str, str], when: str) -> None:
        module = self.require_module()
        for name, value in _kernel_module.parameters(parameters).items():
            if value != parameters[name]:
                cause = f"The module's {name} reads {value}, not {parameters[name]}"
                raise Refusal(cause, "Correct metax_driver_parameters.")
        witnesses = "health and the container's test" if self.hear_witnesses(when) else "health alone"
        self.module_version = module["loaded_version"]
        unknown = _kernel_module.unknown_version(module)
        self.remarks += [f"{unknown}, so {witnesses} decided"] if unknown else []

    def forward(self) -> None:
        self._reach("forward")

    def prove(self) -> None:
        replaced = self.journal.entries.get("replaced")
        if replaced and replaced == _unversioned_module():
            cause = f"The new driver is installed, but module {replaced} is still the one that loads"
            raise Refusal(cause, "Read make.log under /var/lib/dkms; this kernel may need another driver version.")
        try:
            self._prove(self.order.driver.parameters, "After the change")
        except Deferred as reason:
            raise Deferred(f"the new driver is loaded, but not yet tested; {reason}") from None

    def start_neighbours(self) -> None:
        self.docker_failure = self.journal.entries.get("docker_failure")
        super().start_neighbours()

    def finish(self) -> str:
        self.start_neighbours()
        return f"{_kernel_module.running(_driver_store.current_release(), self.module_version)}, verified"

    def waits_half_way(self) -> bool:
        return self.resumed or self.journal.entries["installed"]

    def _give_up(self, cause: str, refusal: Refusal) -> NoWayBack:
        self.start_what_can_start()
        return NoWayBack(cause, str(refusal))

    def retreat(self, refusal: Refusal) -> dict[str, object]:
        entries = self.journal.entries
        if entries["forward"]["release"] and not entries["back"]["release"]:
            raise self._give_up("The change failed, and there is no way back", refusal)
        # While the old module is still loaded, putting its files back is enough.
        return {"installed": False, "reload": entries["touched"] or not _hardware.MODULE.is_dir()}

    def has_disturbed(self) -> bool:
        return bool(self.journal.entries["error"])

    def undo(self) -> None:
        error = self.journal.entries["error"]
        if not error:
            # It was deferred before anything was installed.
            _neighbours.start(self.stopped)
            return
        try:
            self._reach("back")
        except Refusal as refusal:
            cause = f"The old driver could not be restored after this: {error.splitlines()[0]}"
            raise self._give_up(cause, refusal) from None

    def prove_undone(self) -> None:
        try:
            self._prove({}, "After the way back")
        except (Refusal, Deferred):
            self.start_what_can_start()
            raise
        self.start_neighbours()

    def reverted(self, proven: bool) -> Result:
        # A node that was unhealthy before is as it was, although it stays drained.
        outcome = Outcome.REVERTED if proven or self.was_sick else Outcome.FAILED
        release = _driver_store.current_release() or "as before"
        return Result(outcome, f"The change failed, and driver {release} is back", True)


def change(order: DriverOrder, hooks: Hooks) -> Result:
    _gate.require_no_other_operation(order.node.container.gate, Purpose.DRIVER)
    steps = DriverChange(order)
    done = _frame.carry_out(steps, hooks)
    if steps.docker_failure and done.outcome is Outcome.PASSED:
        done = Result(Outcome.FAILED, f"{steps.docker_failure} Docker runs again, and {done.msg}", True)
    elif steps.docker_failure:
        done = done.also(steps.docker_failure)
    for remark in steps.remarks:
        done = done.also(remark)
    return done
