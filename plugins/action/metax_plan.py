"""Settings in, one probe of the node, a plan out."""

from __future__ import annotations

import getpass
import socket
from collections import ChainMap
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ..module_utils._base._errors import Refusal
from ..plugin_utils._container import _plan_rollback, _plan_upkeep
from ..plugin_utils._core._action import NodeAction
from ..plugin_utils._core._plan import Run
from ..plugin_utils._core._settings import convert, misspellings, settings_from
from ..plugin_utils._health import _plan_health
from ..plugin_utils._host import _plan_upgrade
from ..plugin_utils._image import _plan_registry
from ..plugin_utils._job import _plan_train
from ..plugin_utils._report import _exports, _report
from ..plugin_utils._rollout import _plan_turn
from ..plugin_utils._survey import _plan_preflight, _plan_status

PLANNERS = {**_plan_status.ROLES, "metax_health": _plan_health, "registry": _plan_registry}
PLANNERS |= {"turn": _plan_turn, "rollback": _plan_rollback, "upkeep": _plan_upkeep, "upgrade": _plan_upgrade}
# Left out of the check of all settings, since only train.yml has a job to name.
JOBS = {"train": _plan_train}
# These report what they could not look at, and go on.
SURVEYS = {"status": _plan_status, "preflight": _plan_preflight}
ENVELOPE = ("changed", "failed", "invocation", "ansible_facts", "warnings", "deprecations")


def _was_deferred(variables: dict[str, Any]) -> bool:
    return any(item["state"] == "deferred" for item in _report.notices(variables))


def _operator() -> str:
    with suppress(KeyError, OSError):
        return f"{getpass.getuser()}@{socket.gethostname()}"
    return socket.gethostname()


class ActionModule(NodeAction):
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _checked, args = self.validate_argument_spec(
            {
                "role": {"type": "str", "choices": [*PLANNERS, *SURVEYS, *JOBS]},
                "order": {"type": "dict", "default": {}},
                "turn": {"type": "dict", "default": {}},
                "peer": {"type": "str"},
                "expect_done": {"type": "bool", "default": False},
            }
        )
        try:
            return self._plan(args, task_vars)
        except Refusal as refusal:
            return self._failure(args, msg=str(refusal))
        except AnsibleConnectionFailure as error:
            if not self._task.ignore_unreachable and not args["peer"]:
                raise
            # An ignored host would run on without a plan; a failed one goes to the playbook's rescue.
            return self._failure(args, lost=True, msg=str(error))

    def _failure(self, args: dict[str, Any], **result: Any) -> dict[str, Any]:
        """A peer's trouble holds up its pool, but is not the asking host's failure."""
        if args["peer"]:
            return {
                "changed": False,
                "obstacle": "unreachable" if result.get("lost") else f"unknown: {result.get('msg')}",
            }
        return {**result, "failed": True}

    def _settings(self, task_vars: Any, order: dict[str, Any]) -> dict[str, Any]:
        """A builder takes the recipe from the order, and the order's destinations only where it has none itself."""
        settings = settings_from(task_vars, self._templar.template)
        fallbacks = {name: value for name, value in order.get("fallbacks", {}).items() if not settings[name]}
        return settings | {
            name: convert(name, value) for name, value in (order | fallbacks).items() if name in settings
        }

    def _probe(self, probes: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        if not probes:
            return {"node": {}, "refusals": {}}
        if set(probes) != {"health"}:
            return self.call("metax_node_info", {"probes": probes}, task_vars)
        # The same answer from a module that takes less time to pack and to load.
        asked = {key: probes["health"][key] for key in ("timeout", "expected_gpus")} | probes["health"]["thresholds"]
        result = self.call("mx_smi_health", asked | {"fail_on": "never"}, task_vars)
        health = {key: value for key, value in result.items() if key not in ENVELOPE and not key.startswith("_")}
        return result if result.get("failed") else {**result, "node": {"health": health}, "refusals": {}}

    def _plan(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        variables = ChainMap(task_vars["hostvars"][args["peer"]], task_vars) if args["peer"] else task_vars
        settings = self._settings(variables, args["order"])
        builder = settings["swift_image_builder"]
        builders = task_vars["hostvars"].raw_get(builder) if builder and builder in task_vars["hostvars"] else {}
        run = Run(
            host=args["peer"] or task_vars["inventory_hostname"],
            check_mode=self._task.check_mode,
            deferred=_was_deferred(task_vars),
            play_size=len(task_vars["ansible_play_hosts_all"]),
            built=_report.images(builders),
            builder_deferred=_was_deferred(builders),
            address=str(self._templar.template(task_vars.get("ansible_host", task_vars["inventory_hostname"]))),
            operator=_operator(),
            turn=args["turn"],
        )
        if not args["role"]:
            _exports.destinations(settings)
            for planner in {**PLANNERS, **SURVEYS}.values():
                planner.probes(settings, run)
            return {"changed": False, "warnings": list(misspellings(task_vars))}

        planner = {**PLANNERS, **SURVEYS, **JOBS}[args["role"]]
        probed = self._probe(planner.probes(settings, run), task_vars)
        if probed.get("failed"):
            return self._failure(args, **probed)
        if probed["refusals"] and args["role"] not in SURVEYS:
            return self._failure(args, msg=next(iter(probed["refusals"].values())))
        plan = planner.plan(settings, {**probed["node"], "refusals": probed["refusals"]}, run)
        if plan.work and args["expect_done"]:
            cause = f"The role {args['role']} did its work, yet the node still needs this: {'; '.join(plan.work)}"
            raise Refusal(cause, "Run it again with -v to see what each task reported.")
        result = {**plan.arguments, "work": plan.work, "notices": plan.notices, "changed": False}
        if plan.failure:
            result |= {"failed": True, "msg": plan.failure}
        if plan.work and run.check_mode:
            result |= {"changed": True, "diff": {"prepared": "\n".join(f"+ {line}" for line in plan.work)}}
        # Without this, interpreter discovery would be repeated by every later task.
        return result | {key: probed[key] for key in ("ansible_facts",) if key in probed and not args["peer"]}
