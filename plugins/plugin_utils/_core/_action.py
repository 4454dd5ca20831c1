"""The base of the action plugins: a host's variables, the run's ledger, and calls of modules on the node."""

from __future__ import annotations

import gc
import getpass
import re
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import lookup_loader
from ansible.utils.display import Display

from ...module_utils._base._errors import Refusal
from ...module_utils._base._process import deadline
from ...module_utils._base._values import digest
from ._answers import Node, Probes, Result
from ._ledger import Board, Ledger
from ._reboots import follow
from ._run import Run
from ._settings import CONTAINERS, Variables
from ._templates import lazily

NO_ROOM = re.compile("No space left on device|No usable temporary directory|Failed to create temporary directory")
IN_MEMORY = "/dev/shm"


def _operator() -> str:
    with suppress(KeyError, OSError):
        return f"{getpass.getuser()}@{socket.gethostname()}"
    return socket.gethostname()


class FleetAction(ActionBase):
    _fleet_hosts: list[str] | None = None

    def act(self) -> Result:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: Any = None) -> Result:
        super().run(tmp, task_vars)
        self.task_vars: dict[str, Any] = task_vars
        self.host: str = task_vars["inventory_hostname"]
        self.hosts: list[str] = list(task_vars["ansible_play_hosts_all"])
        # Each of our playbooks has a ledger of its own. A user's plays share one, until they print a table.
        self.ends_with_table = "_metax_ends_with_table" in task_vars
        folder = Path(constants.DEFAULT_LOCAL_TMP) / "metax"
        self.ledger = Ledger(folder / digest(self.ends_with_table and task_vars["ansible_play_name"]))
        self.board, self.play_board = Board(folder / "board"), Board(self.ledger.folder / "board")
        self.discovered: Result = {}
        try:
            return {"changed": False, **self.act()}
        except Refusal as refusal:
            return {"failed": True, "msg": str(refusal)}
        except AnsibleConnectionFailure as error:
            if not self._task.ignore_unreachable:
                raise
            # An ignored host would run on without a result; a failed one goes to the playbook's rescue.
            return {"failed": True, "lost": True, "msg": str(error)}

    def options(self, **spec: Mapping[str, object]) -> Result:
        return dict(self.validate_argument_spec(spec)[1])

    def variables(self, peer: str | None = None, **known: Any) -> Variables:
        """The variables of the task's host, or of the peer that the task is delegated to."""
        values, templar = self.task_vars, self._templar
        if peer:
            values = {**values["ansible_delegated_vars"][peer], "inventory_hostname": peer}
            templar = templar.copy_with_new_env(available_variables=values)

        def evaluate(name: str, value: object) -> object:
            try:
                return templar.template(value)
            except AnsibleError as error:
                raise Refusal(f"{name} cannot be evaluated ({error})", "Correct its template.") from None

        def look_up(name: str) -> object:
            return lazily(name, values[name], evaluate, 2 if name == CONTAINERS else 0) if name in values else None

        builder = str(look_up("swift_image_builder"))
        run = Run(
            host=peer or self.host,
            check_mode=self._task.check_mode,
            deferred=self.ledger.has_deferred(self.host),
            play_hosts=tuple(self.hosts),
            built=lambda reference: self.board.look(builder, reference),
            builder_deferred=self.ledger.has_deferred(builder),
            address=str(look_up("ansible_host") or self.host),
            operator=_operator(),
            reported=self.play_board.look,
            fleet=self.fleet_hosts,
            **known,
        )
        return Variables(look_up, run)

    def registered(self, name: str) -> Result:
        """What each host has registered under the name, untemplated."""
        return {host: self.task_vars["hostvars"].raw_get(host).get(name, {}) for host in self.hosts}

    def fleet_hosts(self) -> list[str]:
        """The builder and every host that the play names, whatever --limit and `serial` leave of them."""
        if self._fleet_hosts is None:
            lookup = lookup_loader.get("ansible.builtin.inventory_hostnames", self._loader, self._templar)
            named = lookup.run(self._task.get_play().hosts, self.task_vars)
            builder = str(self.variables().look_up("swift_image_builder"))
            known = [builder] if builder in self.task_vars["groups"]["all"] else []
            self._fleet_hosts = list(dict.fromkeys([*named, *self.hosts, *known]))
        return self._fleet_hosts

    def require_lockstep(self) -> None:
        """Under other strategies Ansible runs a `run_once` task for each host, so nothing decides for them all."""
        strategy = self._task.get_play().strategy
        if not strategy.endswith(("linear", "debug")):
            cause = f"This work needs its hosts in step, and the play's strategy is {strategy}"
            raise Refusal(cause, "Put 'strategy: linear' into the play.")

    def call(self, module: str, arguments: Mapping[str, object] | None = None) -> Result:
        """Runs a module on the node. Without arguments the task's own are passed."""
        try:
            result = self._call_once(module, arguments)
            # Only a module that has given no result has these.
            if not NO_ROOM.search(f"{result.get('module_stderr')} {result.get('module_stdout')}"):
                return result
        except AnsibleError as error:
            if not NO_ROOM.search(str(error)):
                raise
        # The module could not even be unpacked, and it may be the one that stops the job that has filled the disk.
        self._connection._shell.set_option("remote_tmp", IN_MEMORY)
        self._connection._shell.tmpdir = None
        self._task.environment = [*(self._task.environment or []), {"TMPDIR": IN_MEMORY}]
        return self._call_once(module, arguments)

    def _call_once(self, module: str, arguments: Mapping[str, object] | None) -> Result:
        name = module if "." in module else f"gpufleet.metax.{module}"
        # Packing a module parses some 100 files, and garbage collection would take two fifths of that time.
        gc.disable()
        try:
            result = self._execute_module(name, arguments and dict(arguments), task_vars=self.task_vars)
            self._remove_tmp_path(self._connection._shell.tmpdir)
        except AnsibleConnectionFailure:
            # Or Ansible would try to remove the folder on a node that is gone, and the next call would reuse it.
            self._connection._shell.tmpdir = None
            raise
        finally:
            gc.enable()
        return dict(result)

    @contextmanager
    def bounded(self, seconds: float) -> Iterator[None]:
        """For calls over a connection that may have been cut, and would never say so."""
        try:
            with deadline(seconds):
                yield
        except TimeoutError:
            self._connection._shell.tmpdir = None
            with suppress(AnsibleError):
                self._connection.reset()
            raise

    def ask(self, probes: Probes) -> Node:
        probed = self.call("metax_node_info", {"probes": probes})
        if probed.get("failed"):
            raise Refusal(str(probed.get("msg")), "", probed.get("module_stderr") or probed.get("module_stdout") or "")
        # Without this, interpreter discovery would be repeated by every later task.
        self.discovered = {key: probed[key] for key in ("ansible_facts",) if key in probed}
        return cast(Node, {**probed["node"], "refusals": probed["refusals"]})

    def call_through_reboots(self, module: str, arguments: Mapping[str, object], seconds: float) -> Result:
        def call_afresh() -> Result:
            self._connection.reset()
            return self.call(module, arguments)

        return follow(self.call(module, arguments), call_afresh, seconds, self.say)

    def say(self, text: str) -> None:
        Display().display(f"{self.host}: {text}")
