"""The maker's share in bundle.yml: the list, the controller's part, the packages and the images."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from ansible.utils.display import Display

from ..module_utils._base._errors import refusal_of
from ..module_utils._base._state import STATE_DIR
from ..module_utils._base._values import rough_size, size
from ..module_utils._transfer import _bring, _listing
from ..module_utils._transfer._manifest import image_part
from ..plugin_utils._core._answers import Result
from ..plugin_utils._core._outcome import Entry, NextStep, State
from ..plugin_utils._image._build_context import Addresses
from ..plugin_utils._image._delivery import Access
from ..plugin_utils._offline import _contents, _controller, _needs, _site
from ..plugin_utils._offline._contents import Line
from ..plugin_utils._offline._filling import Filling
from ..plugin_utils._offline._needs import LISTED, NEEDS, SOUND
from ..plugin_utils._transfer import _ssh
from ..plugin_utils._transfer._carrier import CarryingAction

# On a maker that is not the controller.
SCRATCH = STATE_DIR / "offline" / "made"


class ActionModule(CarryingAction):
    def act(self) -> Result:
        steps = {"mend": self._mend, "list": self._list, "pack": self._pack, "image": self._image, "close": self._close}
        self.args = self.options(
            step={"type": "str", "required": True, "choices": list(steps)}, reference={"type": "str"}
        )
        self.given = self.variables()
        self.filling = Filling(self.given)
        os.umask(0o022)
        try:
            return steps[self.args["step"]]()
        except OSError as error:
            raise refusal_of(error) from None

    def _mend(self) -> Result:
        faults = self.filling.faults()
        self.play_board.pin("", SOUND, self.filling.sound_parts(faults))
        for file, fault in faults.items():
            self.say(f"{file} {fault}, and is fetched again")
        if not self._task.check_mode:
            self.filling.discard(faults)
        return {"changed": bool(faults)}

    def _nodes(self) -> list[_needs.Needs]:
        return list(filter(None, (self.play_board.look(host, NEEDS) for host in self.hosts)))

    def _target(self) -> _site.Controller:
        named = self.given[_site.NAME]
        return _site.Site.load(Path(named).expanduser()).controller if named else _site.this_controller()

    def _place(self, part: str) -> Path:
        """Where the maker writes. The controller's own Docker writes straight into the bundle."""
        return (self.filling.folder if self._connection.transport == "local" else SCRATCH) / part

    def _collect(self, part: str, system: Mapping[str, object], fetch: bool) -> Result:
        access = self.given.read(Access).arguments("collect", [str(system["image"])])
        arguments = {
            "system": system,
            "folder": str(self._place(part)),
            "access": {key: value for key, value in access.items() if key != "entry"},
            "credentials": self.given["swift_image_credentials"],
            "timeout": self.given["metax_package_timeout"],
            "refresh_timeout": self.given["metax_refresh_timeout"],
        }
        return self.require("metax_offline_collect", {**arguments, "fetch": fetch})

    def _weigh_image(self, order: Mapping[str, object]) -> tuple[int, bool]:
        """Its size in the registry, and whether that is only of the image that it is built on."""
        given = self.variables(order=order)
        name = given["swift_image_ref"] or given.read(Addresses).base_image
        arguments = {"access": given.read(Access).arguments("", []), "daemon": given["docker_host_daemon_options"]}
        done = self.require(
            "metax_reach", {**arguments, "weigh": [name], "credentials": given["swift_image_credentials"]}
        )
        return done["sizes"][name], not given["swift_image_ref"]

    def _list(self) -> Result:
        nodes, sound = self._nodes(), self.play_board.look("", SOUND)
        orders = {reference: order for node in nodes for reference, order in node["images"].items()}
        maker = self.ask({"system": {}, "images": {"references": list(orders)}})
        _contents.require_architecture(nodes, maker["system"]["machine"], self.host)
        lines = [_contents.of_wheels(sound, self._target())]
        for part, system in _needs.of_systems(nodes).items():
            self.say(f"asking the repositories of {part}")
            weighed = self._collect(part, system, False)
            lines.append(_contents.of_system(part, weighed["sizes"], weighed["offer"], sound))
        for reference, order in orders.items():
            weigh = partial(self._weigh_image, order)
            lines.append(_contents.of_image(reference, maker.get("images", {}).get(reference), weigh, sound))
        own = {part: count for node in nodes for part, count in node["own"].items()}
        lines += [Line(part, part not in sound, count) for part, count in own.items()]
        Display().display(_contents.table(lines, self.filling.folder))
        _bring.require_room(self.filling.folder, sum(line.size for line in lines if not line.is_bound), _bring.Limits())
        wanted = [line.part for line in lines if line.is_wanted]
        self.play_board.pin("", LISTED, {"wanted": wanted})
        order = {"swift_image_builder": self.host}
        images = [{"reference": key, "order": own | order} for key, own in orders.items() if image_part(key) in wanted]
        return {"images": images, "changed": self._task.check_mode and bool(wanted), **self.discovered}

    def _take(self, part: str, files: _listing.Listing, **facts: object) -> None:
        if self._place(part) != self.filling.folder / part:
            self.say(f"taking {rough_size(_listing.total(files))} of {part} to the offline bundle")
            with _ssh.origin_on(self.reached(self.given), str(self._place(part))) as origin:
                _bring.bring(files, [origin], self.filling.folder / part, _bring.Limits())
        self.filling.add(part, files, **facts)

    def _pack(self) -> Result:
        wanted = self.play_board.look("", LISTED)["wanted"]
        if _controller.WHEELS in wanted:
            self.say("fetching the controller's wheels")
            _controller.add_wheels(self.filling, self._target())
        changed = _controller.add_collection(self.filling)
        _controller.add_script(self.filling)
        systems = {part: system for part, system in _needs.of_systems(self._nodes()).items() if part in wanted}
        for part, system in systems.items():
            self.say(f"fetching the packages of {part}")
            self.filling.withdraw(part)
            done = self._collect(part, system, True)
            self._take(part, done["files"], **done["offer"])
        return {"changed": changed or bool(systems) or _controller.WHEELS in wanted}

    def _image(self) -> Result:
        reference, part = self.args["reference"], image_part(self.args["reference"])
        if self.ledger.has_deferred(self.host):
            return {}
        self.filling.withdraw(part)
        self.say(f"saving {reference}")
        room = {"keep_free": self.given.parsed("swift_image_keep_free", size)}
        arguments = {"action": "save", "reference": reference, "location": str(self._place(part)), "room": room}
        done = self.require("swift_image_archive", {**arguments, "timeout": self.given["swift_image_transfer_timeout"]})
        self._take(part, done["files"], reference=reference)
        if self._place(part).is_relative_to(SCRATCH):
            self.require("ansible.builtin.file", {"path": str(self._place(part)), "state": "absent"})
        return {"changed": True}

    def _close(self) -> Result:
        folder, parts = self.filling.folder, self.filling.parts
        weight = rough_size(sum(_listing.total(part["files"]) for part in parts.values()))
        entry = Entry(State.OK, f"{folder} holds {weight}", NextStep("at the site", command=f"sh {folder}/setup.sh"))
        if self._task.check_mode:
            entry = Entry(State.PLANNED, f"would fill {folder}", NextStep())
        self.ledger.write(self.host, "bundle", "close", [entry])
        return {}
