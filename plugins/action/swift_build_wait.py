"""Repeats the module of the same name until the build ends, showing each new step."""

from __future__ import annotations

import time

from ansible.errors import AnsibleConnectionFailure

from ..module_utils._base._errors import Refusal
from ..module_utils._base._values import printable
from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result

RECONNECT_SECONDS = 600


def _failure(status: Result) -> Refusal:
    if status["error"]:
        return Refusal(f"The build did not start or was ended: {status['error']}", "Mend that, then run this again.")
    last_words = status["tail"].splitlines()[-1:] or ["no output"]
    return Refusal(
        f"The image build failed at step '{status['step']}': {last_words[0].strip()}",
        f"Correct the pin or address that it names and run this again; finished steps are cached. Log: {status['log']}",
        status["tail"],
    )


class ActionModule(FleetAction):
    def _look(self) -> Result | None:
        try:
            status = self.call("swift_build_wait")
        except AnsibleConnectionFailure:
            return None
        # A connection that breaks in the middle of a look gives a failure without a result.
        return status if "running" in status else None

    def act(self) -> Result:
        started = seen = time.monotonic()
        timeout, shown = int(self._task.args.get("timeout", 28800)), None
        while time.monotonic() - started < timeout + 60:
            status = self._look()
            if status is None and time.monotonic() - seen > RECONNECT_SECONDS:
                raise AnsibleConnectionFailure("Contact was lost during the build, which goes on; a rerun follows it.")
            if status and not status["running"]:
                result = {"changed": True, "step": status["step"], "log": status["log"]}
                return result if status["succeeded"] else {**result, "failed": True, "msg": str(_failure(status))}
            step = status["step"] if status else "no contact with the node; the build goes on"
            seen, elapsed = time.monotonic() if status else seen, time.monotonic() - started
            if step and step != shown:
                self.say(f"[{elapsed / 60:.0f} min] {printable(step)}")
                shown = step
            time.sleep(min(3 + elapsed / 60, 20))
        return {"failed": True, "msg": f"The build did not end within {timeout} s. Raise swift_image_build_timeout."}
