"""Installers of driver releases, kept on the node: a change needs no network, and neither does the way back."""

from __future__ import annotations

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from .._base import _state
from .._base._errors import Refusal, tail
from .._base._files import sha256_of
from .._base._process import Completed, run
from .._base._versions import is_release, newest_of_release, numbers
from .._gpu import _hardware
from .._packages import _packages
from .._packages._installed import installed_versions
from .._packages._package_managers import ENVIRONMENT, MANAGERS, Manager
from . import _driver_holds, _driver_release

PACKAGE = _driver_release.PACKAGE
STORE = _state.STATE_DIR / "drivers"
INCOMING = STORE / "incoming"
FORBIDDEN = ["mxgvm"]
SOURCES = Path("/usr/src")
ARGUMENT = {
    "type": "dict",
    "required": True,
    "options": {
        **{name: _packages.OPTIONS[name] for name in ("manager", "sources", "timeout", "refresh_timeout")},
        "version": {"type": "str"},
        "files": {"type": "dict", "default": {}},
        "run_arguments": {"type": "list", "elements": "str", "default": []},
        "names": {"type": "list", "elements": "str", "default": []},
        "hold": {"type": "bool", "default": True},
        "parameters": {"type": "dict", "default": {}},
    },
}


@dataclass(frozen=True)
class Driver:
    """The wanted driver, and how to install it."""

    version: str | None
    # Installers in INCOMING, with their checksums.
    files: dict[str, str]
    run_arguments: list[str]
    names: list[str]
    hold: bool
    parameters: dict[str, str]
    manager: str
    sources: list[str]
    timeout: int
    refresh_timeout: int


def current_release() -> str | None:
    return _driver_release.installed(_hardware.kernel_module(ask_smi=False))


def kept(version: str) -> str | None:
    return newest_of_release((path.name for path in STORE.glob("[0-9]*")), version)


def _manager(driver: Driver) -> Manager:
    manager = MANAGERS[driver.manager](driver.timeout, driver.refresh_timeout, sources=driver.sources)
    manager.past_holds()
    return manager


def _draft() -> Path:
    """A release's folder gets its name only when it is whole."""
    draft = STORE / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    return draft


def _take_files(driver: Driver, version: str) -> str:
    for name, checksum in driver.files.items():
        found = sha256_of(INCOMING / name) if (INCOMING / name).exists() else "nothing"
        if found != checksum:
            remedy = "Nothing was installed. Fetch the file again, or correct its sha256 in metax_driver_files."
            raise Refusal(f"{name} has the checksum {found}, not {checksum}", remedy)
    draft = _draft()
    for name in driver.files:
        os.replace(INCOMING / name, draft / name)
    shutil.rmtree(STORE / version, ignore_errors=True)
    draft.rename(STORE / version)
    return version


def fetch(driver: Driver) -> str:
    """Puts the wanted release into the store, and returns its full name."""
    if not driver.version:
        raise Refusal("No driver version is named", "Set metax_driver_version.")
    if driver.files:
        return _take_files(driver, driver.version)
    manager = _manager(driver)
    stale = manager.refresh(None, None)
    offered = manager.versions(PACKAGE)
    release = newest_of_release(offered, driver.version) or kept(driver.version)
    if release is None:
        why = f"found: {', '.join(offered) or 'none'}" + (f"; {stale}" if stale else "")
        raise Refusal(f"{PACKAGE} {driver.version} is not on offer ({why})", "Correct metax_driver_version.")
    if not (STORE / release).is_dir():
        specs, draft = manager.pinned(PACKAGE, release), _draft()
        done = manager.download(specs, draft)
        if not done.ok:
            raise Refusal(f"{PACKAGE} {release} cannot be fetched: {tail(done.output, 1)}", "Check the repository.")
        draft.rename(STORE / release)
    _dry_run(manager, release)
    return release


def keep_current(driver: Driver) -> str | None:
    """The release to go back to, or None where its installer is nowhere to be had."""
    release, parts = current_release(), installed_versions(driver.names)
    if release and not (STORE / release).is_dir() and parts.get(PACKAGE) == release:
        manager, draft = _manager(driver), _draft()
        specs = [manager.pinned(name, version)[0] for name, version in parts.items()]
        # dnf is content when it finds some of them.
        if manager.download(specs, draft).ok and len(list(draft.iterdir())) >= len(specs):
            draft.rename(STORE / release)
    return release if release and (STORE / release).is_dir() else None


def _dry_run(manager: Manager, release: str) -> list[str]:
    files = [str(path) for path in sorted((STORE / release).iterdir())]
    plan, output = manager.simulate(files) if not files[0].endswith(".run") else (None, None)
    if plan:
        _packages.check_transaction(plan, [f"driver {release}"], FORBIDDEN)
    elif output is not None:
        raise Refusal(f"Driver {release} cannot be installed", "Add the packages that it needs.", tail(output, 8))
    return files


def _to_hold(driver: Driver) -> list[str]:
    return list(installed_versions(driver.names)) if driver.hold else []


def hold(driver: Driver) -> None:
    _driver_holds.place(_to_hold(driver), driver.manager)


def _run_installer(path: str, driver: Driver) -> Completed:
    os.chmod(path, 0o700)
    # It unpacks into TMPDIR and runs from there, which a noexec /tmp forbids.
    scratch = _draft()
    # It installs packages, perhaps through a manager that obeys holds.
    _driver_holds.lift(driver.manager)
    done = run([path, *driver.run_arguments], driver.timeout, {**ENVIRONMENT, "TMPDIR": str(scratch)})
    shutil.rmtree(scratch)
    return done


def install(release: str, driver: Driver) -> None:
    manager, before = _manager(driver), _hardware.kernel_module(ask_smi=False)["installed_version"]
    again = is_release(current_release() or "", release)
    manager.mend()
    files = _dry_run(manager, release)
    # apt drops the hold of each package that it changes.
    theirs = _driver_holds.take_stock(_to_hold(driver), driver.manager)
    if files[0].endswith(".run"):
        # A run that was cut off may have built the module already, which would then look unchanged.
        attempt = _state.load("driver").get("installing", {})
        before = attempt["over"] if attempt.get("release") == release else before
        _state.update("driver", installing={"release": release, "over": before})
    try:
        done = _run_installer(files[0], driver) if files[0].endswith(".run") else manager.install(files)
    finally:
        _driver_holds.place(_to_hold(driver), driver.manager, theirs)
    module = _hardware.kernel_module(ask_smi=False)
    # Installers are known to succeed without a module.
    unchanged = files[0].endswith(".run") and before and module["installed_version"] == before and not again
    if not done.ok or not module["installed"] or unchanged:
        what = "built no module for the running kernel" if done.ok else f"failed to install: {tail(done.output, 1)}"
        remedy = "Read the installer's output and make.log under /var/lib/dkms; this kernel may need another version."
        raise Refusal(f"Driver {release} {what}", remedy, tail(done.output))
    _driver_release.record(release, module)


def _dkms_module(driver: Driver) -> str | None:
    """NAME/VERSION. Older releases may have left their sources behind, and so may a newer one that was undone."""
    found = [re.fullmatch(r"(.+?)-(\d.*)", path.parent.name) for path in SOURCES.glob("metax*/dkms.conf")]
    names = {match[2]: match[1] for match in found if match}
    hints = [_state.load("driver").get("module") or "", *installed_versions(driver.names).values()]
    matching = [version for hint in hints for version in names if is_release(hint, version)]
    version = matching[0] if matching else max(names, key=numbers, default=None)
    return f"{names[version]}/{version}" if version else None


def rebuild(driver: Driver) -> None:
    # `dkms autoinstall` would build every other module too, and a site can turn it off.
    module = _dkms_module(driver)
    said = run(["dkms", "install", module, "-k", os.uname().release], driver.timeout).output if module else ""
    if not _hardware.kernel_module()["installed"]:
        raise Refusal(
            f"The driver is installed, but DKMS built no metax module for the running kernel, {os.uname().release}",
            "Boot a kernel that has the module, or install another driver version with playbooks/upgrade_driver.yml.",
            tail(said) or f"{SOURCES} has no sources of it.",
        )
