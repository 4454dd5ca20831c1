"""Changes a node's driver, its parameters or its running Docker. A journal carries the work over reboots and kills."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import Any

from .._base import _processes, _state
from .._base._errors import Deferred, Refusal, tail
from .._base._files import read_text
from .._base._process import run
from .._base._versions import is_release
from .._container import _containers, _launch
from .._docker import _daemon_config
from .._gpu import _hardware, _health
from .._safety import _operation
from .._safety._operation import Result, Reverted, result
from . import _driver_store, _kernel_module, _neighbours


def _journal(**changes: Any) -> dict[str, Any]:
    journal = {**_state.load("driver").get("unfinished", {}), **changes}
    if changes:
        _state.update("driver", unfinished=journal)
    return journal


def _wants_another(driver: dict[str, Any]) -> bool:
    return bool(driver["version"]) and not is_release(_driver_store.current_release() or "", driver["version"])


def prepare(params: dict[str, Any]) -> Result:
    """Only downloads, so it is safe beside a job."""
    driver = params["driver"]
    if not _wants_another(driver) or _journal():
        return result("passed", "nothing to fetch")
    release = _driver_store.fetch(driver)
    if not _driver_store.keep_current(driver) and not params["one_way"]:
        raise Refusal(
            f"There is no way back: the installer of driver {_driver_store.current_release() or 'in use'} is gone",
            "Nothing was changed. To go on without one, pass -e metax_driver_one_way=true.",
        )
    return result("passed", f"driver {release} is on the node", True)


def _reboot(params: dict[str, Any]) -> Result:
    _check_reboot(params)
    _neighbours.require_idle(params, ends_containers=True)
    _journal(boot=_processes.boot_id(), asked=time.time())
    # A moment later, so that the answer still reaches the controller.
    done = run(["systemd-run", "--on-active=3", "--timer-property=AccuracySec=1", "systemctl", "reboot"], 60)
    if not done.ok:
        raise Refusal(f"The reboot was refused: {tail(done.output, 1)}", "Reboot the node yourself.")
    return result("rebooting", "the node is rebooting", True)


def _check_reboot(params: dict[str, Any]) -> None:
    if params["controller"] == _processes.boot_id():
        raise Refusal("This node runs the controller, and is never rebooted", "Run the playbook from another machine.")
    _kernel_module.check_next_kernel()


def _needs_reload(journal: dict[str, Any]) -> bool:
    module = _hardware.kernel_module()
    return bool(journal["reload"] or not module["loaded"] or _hardware.is_stale(module))


def _activate(params: dict[str, Any]) -> Result | None:
    journal = _journal()
    rebooted = journal["boot"] not in (None, _processes.boot_id())
    if not rebooted and (_needs_reload(journal) or (params["reboot"] == "always" and not journal["error"])):
        stuck = "a reboot is wanted" if params["reboot"] == "always" else _kernel_module.unload()
        if stuck and params["reboot"] == "never":
            raise Refusal(f"The module cannot be unloaded: {stuck}", "To allow a reboot, set metax_driver_reboot.")
        if stuck:
            return _reboot(params)
    _journal(touched=True, reload=False)
    _kernel_module.load()
    if _daemon_config.awaiting_restart():
        _neighbours.systemctl("restart", "docker")
    return None


def _prove(params: dict[str, Any]) -> None:
    module, wanted = _hardware.kernel_module(), params["driver"]["parameters"]
    if not module["loaded_version"] or _hardware.is_stale(module):
        cause = f"Module {module['installed_version']} is installed, but {module['loaded_version']} is loaded"
        raise Refusal(cause, "Look for an older one in the initramfs.")
    for name, value in _kernel_module.parameters(wanted).items():
        if value != wanted[name]:
            raise Refusal(f"The module's {name} reads {value}, not {wanted[name]}", "Correct metax_driver_parameters.")
    trouble = _health.obstacle(params["health"])
    if trouble:
        raise Refusal(f"After the change {trouble}", "Run playbooks/health.yml.")
    stopped = _journal()["stopped"]["containers"]
    # A node may have a driver and no Docker yet.
    container = _containers.ours(params["name"], params["name"]) if stopped else None
    if container and container["Id"] in stopped:
        verdict = _launch.verify(_containers.start(container), {**params, "gate": {**params["gate"], "command": []}})
        if not verdict.passes:
            raise Deferred(f"the new driver is loaded, but not yet tested; {verdict}")


def _reach(params: dict[str, Any]) -> Result | None:
    """Takes the node to the journal's goal. Returns a result only when that takes a reboot."""
    journal = _journal()
    _neighbours.stop(journal["stopped"], params["gate"]["forced"])
    goal = journal["back" if journal["error"] else "forward"]
    if not journal["installed"]:
        _neighbours.require_idle(params, ends_containers=False)
        _kernel_module.write_options(goal["options"])
        if goal["release"]:
            _driver_store.install(goal["release"], params["driver"])
        _journal(installed=True)
    return _activate(params)


def _end(params: dict[str, Any], outcome: str) -> None:
    _neighbours.start(_journal()["stopped"])
    _state.update("driver", unfinished=None)
    _operation.resume(params["hooks"], "driver", outcome)


def _give_up(cause: str, refusal: Refusal) -> Refusal:
    """The node stays drained, and a later run may try another release."""
    with suppress(Refusal):
        _neighbours.start(_journal()["stopped"])
    _state.update("driver", unfinished=None)
    return Refusal(cause, str(refusal))


def _go_back(params: dict[str, Any]) -> Result:
    error = _journal()["error"]
    try:
        rebooting = _reach(params)
    except Refusal as refusal:
        raise _give_up(f"The old driver could not be restored after this: {error.splitlines()[0]}", refusal) from None
    if rebooting:
        return rebooting
    _end(params, "reverted")
    raise Reverted(f"The change failed, and driver {_driver_store.current_release() or 'as before'} is back", error)


def _go_forward(params: dict[str, Any]) -> Result:
    try:
        rebooting = _reach(params)
        if rebooting:
            return rebooting
        _prove(params)
    except Refusal as refusal:
        journal = _journal()
        if journal["forward"]["release"] and not journal["back"]["release"]:
            raise _give_up("The change failed, and there is no way back", refusal) from None
        # While the old module is still loaded, putting its files back is enough.
        reload = journal["touched"] or not _hardware.MODULE.is_dir()
        _journal(error=str(refusal), installed=False, boot=None, reload=reload)
        return _go_back(params)
    _end(params, "passed")
    release, loaded = _driver_store.current_release() or "as adopted", _hardware.kernel_module()["loaded_version"]
    return result("passed", f"driver {release} runs as module {loaded}, verified", True)


def _begin(params: dict[str, Any]) -> None:
    driver = params["driver"]
    forward = {"release": None, "options": _kernel_module.options_text(driver["parameters"])}
    back = {"release": None, "options": read_text(_kernel_module.OPTIONS) or ""}
    if _wants_another(driver):
        forward["release"], back["release"] = _driver_store.kept(driver["version"]), _driver_store.keep_current(driver)
        if not forward["release"] or not (back["release"] or params["one_way"]):
            raise Refusal("The installers are not on the node", "Run upgrade_driver.yml from its start.")
    differs = _kernel_module.parameters(driver["parameters"]) != driver["parameters"]
    reload = bool(forward["release"] or differs or forward["options"] != back["options"])
    stopped = _neighbours.survey(params)
    _journal(
        forward=forward,
        back=back,
        reload=reload,
        stopped=stopped,
        installed=False,
        touched=False,
        boot=None,
        error=None,
    )


def change(params: dict[str, Any]) -> Result:
    journal = _journal()
    if journal.get("boot") == _processes.boot_id() and time.time() - journal["asked"] < 300:
        return result("rebooting", "the node is rebooting")
    if journal.get("boot"):
        # Docker and the agents may still be starting.
        run(["systemctl", "is-system-running", "--wait"], 600)
    if any(_state.load(name).get("unfinished") for name in _state.names() if name != "driver"):
        raise Deferred("a switch was cut off; site.yml settles it")
    ends_containers = params["reboot"] == "always" or bool(_daemon_config.awaiting_restart())
    # Once the node is drained, the site's command may take it for busy.
    inner = {**params, "gate": {**params["gate"], "command": []}}
    _neighbours.require_idle(inner if journal else params, ends_containers)
    if not journal:
        if params["reboot"] == "always":
            _check_reboot(params)
        with _operation.drained(params["hooks"], "driver"):
            _neighbours.require_idle(params, ends_containers)
            _begin(params)
    try:
        return _go_back(inner) if _journal()["error"] else _go_forward(inner)
    except Deferred:
        if not _journal()["installed"] and not _journal()["error"] and not journal:
            _end(params, "deferred")
        raise
