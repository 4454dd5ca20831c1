"""Settings in, one probe of the node, a plan out."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase

from ..module_utils._errors import Refusal
from ..plugin_utils import _plan_container, _plan_docker, _plan_driver, _plan_image, _report
from ..plugin_utils._plan import Run
from ..plugin_utils._settings import settings_from

PLANNERS = {
    "metax_driver": _plan_driver,
    "docker_host": _plan_docker,
    "swift_image": _plan_image,
    "swift_container": _plan_container,
}


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, args = self.validate_argument_spec(
            {"role": {"type": "str", "choices": list(PLANNERS)}, "expect_done": {"type": "bool", "default": False}}
        )
        try:
            return self._plan(args, task_vars)
        except Refusal as refusal:
            return {"failed": True, "msg": str(refusal)}
        except AnsibleConnectionFailure as error:
            if not self._task.ignore_unreachable:
                raise
            # An ignored host would run on without a plan; a failed one goes to the playbook's rescue.
            self._connection._shell.tmpdir = None
            return {"failed": True, "lost": True, "msg": str(error)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def _plan(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        settings = settings_from(task_vars, self._templar.template)
        if not args["role"]:
            for planner in PLANNERS.values():
                planner.probes(settings)
            return {"changed": False}

        planner = PLANNERS[args["role"]]
        probed: dict[str, Any] = self._execute_module(
            "gpufleet.metax.metax_node_info", {"probes": planner.probes(settings)}, task_vars=task_vars
        )
        if probed.get("failed"):
            return probed
        run = Run(
            host=task_vars["inventory_hostname"],
            check_mode=self._task.check_mode,
            deferred=any(item["state"] == "deferred" for item in _report.notices(task_vars)),
            play_size=len(task_vars["ansible_play_hosts_all"]),
        )
        plan = planner.plan(settings, probed["node"], run)
        if plan.work and args["expect_done"]:
            cause = f"The role {args['role']} did its work, yet the node still needs this: {'; '.join(plan.work)}"
            raise Refusal(cause, "Run it again with -v to see what each task reported.")
        result = {**plan.arguments, "work": plan.work, "notices": plan.notices, "changed": False}
        if plan.work and run.check_mode:
            result |= {"changed": True, "diff": {"prepared": "\n".join(f"+ {line}" for line in plan.work)}}
        # Without this, interpreter discovery would be repeated by every later task.
        return result | {key: probed[key] for key in ("ansible_facts",) if key in probed}
