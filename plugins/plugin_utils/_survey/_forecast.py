"""What site.yml's roles would do on a node. A role that would refuse says why, and the others are still asked."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...module_utils._base._errors import Refusal
from .._core._answers import Node, Probes
from .._core._plan import Plan, Planner, merge_probes
from .._core._run import Run
from .._core._settings import Variables
from .._host import _plan_driver
from .._image import _plan_image
from ._planners import planner_for

ROLES = ("metax_driver", "docker_host", "swift_image", "swift_assets", "swift_container", "metax_monitor")


@dataclass(frozen=True)
class Forecast:
    # The roles whose settings are sound, with those settings.
    roles: list[tuple[Planner, object]]
    bad_settings: list[str]
    questions: Probes

    @classmethod
    def read(cls, given: Variables) -> Forecast:
        roles, bad_settings = [], []
        for name in given.run.order.get("roles", ROLES):
            try:
                role = planner_for(name, given)
                roles.append((role, given.read(role.Settings)))
            except Refusal as refusal:
                bad_settings.append(str(refusal))
        return cls(roles, bad_settings, merge_probes(*(role.probes(settings, given.run) for role, settings in roles)))

    @property
    def driver_version(self) -> str | None:
        return next((own.driver.version for _role, own in self.roles if isinstance(own, _plan_driver.Settings)), None)

    @property
    def images(self) -> list[_plan_image.Settings]:
        several = [image for _role, own in self.roles for image in getattr(own, "images", {}).values()]
        return several or [own for _role, own in self.roles if isinstance(own, _plan_image.Settings)]

    def plans(self, node: Node, run: Run) -> tuple[list[Plan], list[str]]:
        """The plans, as check mode would make them, and the refusals."""
        plans, refusals, run = [], list(self.bad_settings), replace(run, check_mode=True)
        for role, settings in self.roles:
            unanswered = [node["refusals"][name] for name in role.probes(settings, run) if name in node["refusals"]]
            refusals += unanswered[:1]
            try:
                plans += [] if unanswered else [role.plan(settings, node, run)]
            except Refusal as refusal:
                refusals.append(str(refusal))
        return [part for whole in plans for part in (whole, *whole.parts)], refusals
