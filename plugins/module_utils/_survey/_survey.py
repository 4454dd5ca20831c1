"""What the probes of one call share, so that no program is run twice."""

from __future__ import annotations

from typing import Any, Mapping

from .._driver import _driver_release
from .._gpu import _hardware, _health, _smi
from .._packages._installed import installed_versions


class Survey:
    def __init__(self, asked: Mapping[str, Any]) -> None:
        # The options of each probe that is asked for.
        self.asked = asked
        self._packages: dict[str, str] | None = None
        self._gpus: tuple[_smi.Reading, _health.Host] | None = None
        self._driver: dict[str, object] | None = None

    def packages(self) -> dict[str, str]:
        if self._packages is None:
            self._packages = installed_versions(self.asked["packages"]["names"])
        return self._packages

    def standard(self) -> _health.Standard:
        options = self.asked["health"]
        return _health.Standard(
            options["timeout"], options["thresholds"], options["expected_gpus"], (), options.get("adapters", ())
        )

    def gpus(self) -> tuple[_smi.Reading, _health.Host]:
        if self._gpus is None:
            self._gpus = _health.look(self.standard())
        return self._gpus

    def driver(self) -> dict[str, object]:
        """The kernel module, and the release that it belongs to."""
        if self._driver is None:
            seen = self.gpus()[1].module if "health" in self.asked else None
            module = seen or _hardware.kernel_module()
            listed = _driver_release.PACKAGE in self.asked.get("packages", {}).get("names", ())
            release = _driver_release.installed(module, self.packages() if listed else None)
            self._driver = {**module, "release": release}
        return self._driver

    def table(self) -> _smi.Reading:
        """mx-smi's answer for the probe `driver`. Without the probe `health`, a timeout of 0 leaves it unasked."""
        if not self.driver()["loaded"]:
            return _smi.Reading()
        if "health" in self.asked:
            return self.gpus()[0]
        timeout = self.asked["driver"]["timeout"]
        return _smi.read(None, timeout, details=False) if timeout else _smi.Reading()
