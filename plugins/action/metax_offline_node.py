"""A node's share in bundle.yml. It needs the node only where no file describes it."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path

from ansible.errors import AnsibleConnectionFailure

from ..module_utils._base._errors import Refusal, refusal_of
from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result
from ..plugin_utils._core._outcome import Entry, NextStep, State
from ..plugin_utils._image._adoption import Fleet
from ..plugin_utils._offline import _needs, _own_files, _site
from ..plugin_utils._offline._filling import Filling
from ..plugin_utils._offline._needs import NEEDS, SOUND
from ..plugin_utils._report._destinations import writable

SIZE_SECONDS = 600
PROFILE = "profile"


class ActionModule(FleetAction):
    def act(self) -> Result:
        steps = {
            "describe": self._describe,
            "learn": self._learn,
            "need": self._need,
            "fetch": self._fetch,
            "judge": self._judge,
        }
        step = self.options(step={"type": "str", "required": True, "choices": list(steps)})["step"]
        self.fleet = Fleet(self.play_board, self.fleet_hosts)
        self.given = self.variables(revision=lambda container: self.fleet.revision(self.host, container))
        os.umask(0o022)
        try:
            return {"changed": bool(steps[step]()), **self.discovered}
        except OSError as error:
            raise refusal_of(error) from None

    def _describe(self) -> None:
        path = self.given.parsed(_site.NAME, writable)
        _site.add(path, self.host, _site.profile_of(self.ask(_site.PROBES)))
        self.ledger.write(self.host, "systems", "describe", [Entry(notes=(f"Wrote {path}, for bundle.yml.",))])

    def _ask(self) -> _site.Profile:
        try:
            return _site.profile_of(self.ask(_site.PROBES))
        except AnsibleConnectionFailure as error:
            raise AnsibleConnectionFailure(f"{error} (Away from the site, set {_site.NAME}.)") from None

    def _learn(self) -> None:
        Filling(self.given)
        maker = self.given["metax_offline_maker"]
        if maker not in self.hosts:
            cause = f"metax_offline_maker is {maker}, which is not in this run"
            raise Refusal(cause, "It must be localhost, a node or a builder, and within --limit.")
        if self.given[_site.NAME]:
            profiles = _site.Site.load(Path(self.given[_site.NAME]).expanduser()).profiles
            if self.host not in profiles:
                raise Refusal(f"{self.given[_site.NAME]} does not describe {self.host}", "Run preflight.yml on it.")
            for host in profiles if self.host == min(profiles.keys() & set(self.hosts)) else ():
                self.fleet.record(host, profiles[host]["revisions"])
            profile = profiles[self.host]
        else:
            profile = self._ask()
            self.fleet.record(self.host, profile["revisions"])
        self.play_board.pin(self.host, PROFILE, profile)

    def _items(self) -> list[_own_files.Item]:
        return list(_own_files.items(self.given, Filling(self.given)))

    def _need(self) -> None:
        needs = _needs.of_node(self.given, self.play_board.look(self.host, PROFILE))
        sound = self.play_board.look("", SOUND) or {}
        needs["own"] = {
            item.part: 0 if item.part in sound else self.play_board.once(item.part, "size", SIZE_SECONDS, item.weigh)
            for item in self._items()
        }
        self.play_board.pin(self.host, NEEDS, needs)

    def _fetch(self) -> bool:
        if not self.play_board.look("", _needs.LISTED):
            return False
        parts = Filling(self.given).parts
        lacking = [item for item in self._items() if item.part not in parts]
        for item in lacking:
            self.play_board.once(item.part, "added", self.given["swift_assets_timeout"], partial(item.add, self.say))
        return bool(lacking)

    def _judge(self) -> None:
        needs: _needs.Needs = self.play_board.look(self.host, NEEDS)
        lacking = _needs.lacking(needs, Filling(self.given).parts)
        said = f"{needs['part'].partition('/')[2]}, kernel {needs['system']['needs'][0]['kernel']}"
        entry = Entry(State.OK, f"the offline bundle has all for {said}")
        if lacking:
            state = State.PLANNED if self._task.check_mode else State.HALTED
            entry = Entry(state, f"the offline bundle lacks {', '.join(lacking)}", NextStep())
        self.ledger.write(self.host, "needs", "judge", [entry])
