#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Take the steps on a driver that cannot disturb a job."""

from __future__ import annotations

DOCUMENTATION = r"""
module: metax_driver_setup
short_description: Take the steps on a driver that cannot disturb a job
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Installs a first driver from files, rebuilds a missing module, holds the packages or writes the module's options.
extends_documentation_fragment:
  - gpufleet.metax._common
  - gpufleet.metax._common.driver
options:
  steps: {description: What to do., type: list, elements: str, choices: [files, rebuild, hold, options], required: true}
"""

EXAMPLES = r"""
- name: Hold the packages
  gpufleet.metax.metax_driver_setup:
    steps: [hold]
    driver: {manager: apt, names: [metax-driver]}
"""

RETURN = r"""
{}
"""

from typing import Callable

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base._errors import Refusal, finish
from ..module_utils._driver import _driver_store, _kernel_module
from ..module_utils._driver._driver_store import Driver
from ..module_utils._gpu import _hardware


def first_install(driver: Driver) -> None:
    if _hardware.MODULE.is_dir():
        raise Refusal("A driver is loaded, and an installer may unload it", "Use playbooks/upgrade_driver.yml.")
    _driver_store.install(_driver_store.fetch(driver), driver)


STEPS: dict[str, Callable[[Driver], None]] = {
    "files": first_install,
    "rebuild": _driver_store.rebuild,
    "hold": _driver_store.hold,
    "options": lambda driver: _kernel_module.write_options(_kernel_module.options_text(driver.parameters)),
}


def main() -> None:
    steps = {"type": "list", "elements": "str", "choices": list(STEPS), "required": True}
    module = AnsibleModule(argument_spec={"steps": steps, "driver": _driver_store.ARGUMENT})

    def work() -> dict[str, bool]:
        for step in module.params["steps"]:
            STEPS[step](Driver(**module.params["driver"]))
        return {"changed": True}

    finish(module, work)


if __name__ == "__main__":
    main()
