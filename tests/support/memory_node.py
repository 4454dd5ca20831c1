"""A node in memory, under the collection's own node code.

It takes the place of the doors through which that code leaves Python: the engine's socket, commands, /proc, the clock,
the fork and mx-smi's verdict. State files and the driver's files are real ones in a temporary folder. Each change
that passes a door is an effect, and `node.trap` can strike before or after any of them.
"""

import errno
import json
import os
import re
import shutil
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from plugins.module_utils._agent import _job_deeds, _operations, _tick  # noqa: F401 (their doors are taken too)
from plugins.module_utils._base import _files, _process, _processes, _state
from plugins.module_utils._base._process import Completed
from plugins.module_utils._base._processes import Process
from plugins.module_utils._container import _verify
from plugins.module_utils._docker import _daemon_config, _daemon_trial, _engine, _labels
from plugins.module_utils._driver import _driver_store, _kernel_module
from plugins.module_utils._gpu import _hardware, _health
from plugins.module_utils._job import _job_control
from plugins.module_utils._monitor import _installation
from plugins.module_utils._safety import _gate, _operation, _reboot, _servers
from plugins.module_utils._survey import _probes
from plugins.module_utils._workspace import _mounts
from plugins.plugin_utils._definition import _services
from tests.support.memory_engine import Clock, MemoryEngine, Refused

SHM = 64 << 20
URL = "http://server.invalid/health"
MODULES = {"3.8.0": "3.9.10", "3.9.0": "3.10.14"}
VERIFY = {"command": ["gpu-test"], "timeout": 5, "gpus": 1, "visible_gpus": 1, "shm_bytes": SHM}
WITH_HELPER = {"command": (*_services.entrypoint("", {"lab": {"command": "lab"}}), "sleep", "infinity")}
GATE = {"container": "swift", "command": ["busy-command"]}
DEFAULTS = {
    "name": "swift",
    "stamp": "2027-01-15T08:00:00Z",
    "verify": VERIFY,
    "gate": GATE,
    "lease": {"owner": "day shift"},
    "hooks": {"before": ["before"], "after": ["after"]},
    "health": {"timeout": 5, "thresholds": {}},
    "driver": {"manager": "apt", "version": "3.9.0", "hold": False},
    "agents": ["agent"],
    "controller": "the controller's boot",
}
READ_ONLY = (
    "show",
    "realpath",
    "modinfo",
    "dpkg-query",
    "rpm",
    "busy-command",
    "is-active",
    "is-system-running",
    "--get-selections",
)
# Every place where node code has imported one of these by name.
IMPORTED_DOORS = [
    (module, key)
    for name, module in list(sys.modules.items())
    for key, door in {"run": _process.run, "write_atomically": _files.write_atomically, "time": time}.items()
    if name.startswith("plugins.module_utils.")
    and getattr(module, key, None) is door
    and module is not _process
    and (module, key) != (_files, "write_atomically")
]


class Killed(BaseException):
    """The operation's process has ended. Nothing that it would still do takes effect."""


class MemoryNode:
    def __init__(self, folder, patch):
        self.folder, self.clock = folder, Clock()
        self.engine = MemoryEngine(self.clock)
        self.engine.program = self._in_container
        self.boots, self.reboot_due, self.dead = 1, False, False
        # Or stopped with its containers left running, or frozen.
        self.docker = "running"
        self.disk_is_full = False
        self.me = self.engine.spawn("python")
        # Called with "before" or "after" and the effect's name.
        self.trap = lambda moment, effect: None
        self.effects, self.requests, self.commands, self.jobs = [], [], [], []
        # What can go wrong: exit codes by command, and releases of the container or the driver that do not work.
        self.codes, self.broken, self.sick, self.urls = {}, set(), False, {}
        self.ports = set()
        self.agent_runs, self.installed = True, MODULES["3.8.0"]
        self.drained, self.outcomes, self.unproven_hand_backs = False, [], []
        # Each start of a container that passed a test on the GPUs, with the module under which it did.
        self.tested = set()
        # Until a rename or an installer, a driver change has only stopped and started the container.
        self.disturbed = False
        self._install(patch)
        self._lay_out_driver()

    def _install(self, patch):
        stand_ins = {"run": self._command, "write_atomically": self._write, "time": self.clock}
        for module, key in IMPORTED_DOORS:
            patch.setattr(module, key, stand_ins[key])
        paths = [(_state, "STATE_DIR"), (_state, "LOCK_DIR"), (_installation, "UNITS"), (_installation, "BOOTED")]
        paths += [(_hardware, "MODULE"), (_hardware, "DEV"), (_hardware, "PCI_DEVICES")]
        for module, key in [*paths, (_driver_store, "STORE"), (_kernel_module, "OPTIONS"), (_reboot, "BOOT")]:
            patch.setattr(module, key, self.folder / key)
        for module, key in [(_daemon_config, "PATH"), (_daemon_trial, "DROP_IN")]:
            patch.setattr(module, key, self.folder / key)
        remove = _state.remove
        for owner, key, value in [
            (_state, "remove", lambda name: self._effect(f"remove {name}", lambda: remove(name))),
            (_engine, "_exchange", self._exchange),
            (
                _engine,
                "socket_path",
                lambda: str(self.folder / "no socket" if self.docker == "stopped" else self.folder),
            ),
            (_servers, "_is_closed", lambda url: not self._answers(url)),
            (_mounts, "FSTAB", self.folder / "fstab"),
            (_mounts, "UNITS", self.folder / "units"),
            (_processes, "open_file_limit", lambda _pid: 1 << 20),
            (_processes, "listening_ports", lambda _pid="self": self.ports),
            (_processes, "living", lambda: [task.process for task in self.engine.tasks.values()]),
            (_processes, "myself", lambda: self.me),
            (_processes, "boot_id", lambda: f"boot {self.boots}"),
            (Process, "read", lambda process, file: self._proc(process, file)),
            (Process, "holds_any", lambda process, _devices: self.engine.tasks[process.pid].holds_gpu),
            (_hardware, "device_numbers", lambda only: {1}),
            (_hardware, "device_nodes", lambda: [Path("/dev/dri/renderD128")]),
            (_health, "obstacle", lambda _standard: None if self.is_healthy() else "health is unhealthy: a link"),
            (_verify, "is_ready", self._answers),
            (_operation, "_detached", self._in_a_process),
            (_gate.os, "geteuid", lambda: 0),
            (_job_control.os, "kill", lambda pid, _signal: self.engine.tasks.pop(pid)),
        ]:
            patch.setattr(owner, key, value)

    def _lay_out_driver(self):
        for release in MODULES:
            (_driver_store.STORE / release).mkdir(parents=True)
            (_driver_store.STORE / release / "driver.run").touch()
        _hardware.DEV.mkdir()
        (_hardware.DEV / "mxcd").touch()
        self._load()
        _state.update("driver", release="3.8.0", module=self.installed)

    def _effect(self, name, act):
        if self.dead:
            raise Killed
        self.trap("before", name)
        self.effects.append(name)
        self.disturbed |= name in ("driver.run", "docker rename")
        answer = act()
        self.trap("after", name)
        return answer

    def _write(self, path, content, mode=0o644):
        def write():
            if self.disk_is_full:
                raise OSError(errno.ENOSPC, "No space left on device", str(path))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            path.chmod(mode)

        self._effect(f"write {path.parent.name}/{path.name}", write)

    def _exchange(self, method, target, *rest):
        self.requests.append(f"{method} {target}")
        if self.docker != "running":
            raise TimeoutError("timed out") if self.docker == "frozen" else FileNotFoundError("no socket")
        if method == "GET":
            return self.engine.exchange(method, target, *rest)
        name = "remove" if method == "DELETE" else re.sub(r".*/|\?.*", "", target) if "/containers" in target else "run"
        return self._effect(f"docker {name}", lambda: self.engine.exchange(method, target, *rest))

    def _proc(self, process, file):
        task = self.engine.tasks[process.pid]
        files = {"cgroup": f"0::/docker/{task.container}", "stat": f"{process.pid} ({process.name}) S"}
        return (files | {"cmdline": task.cmdline, "environ": task.environ})[file]

    def _in_a_process(self, work):
        caller, self.me = self.me, self.engine.spawn("python")
        try:
            return _operation.attempt(work)
        finally:
            self.engine.tasks.pop(self.me.pid, None)
            self.me, self.dead = caller if caller.pid in self.engine.tasks else self.engine.spawn("python"), False

    def _answers(self, url):
        return any(self.urls.get(box.id) == url and box.status == "running" for box in self.engine.boxes.values())

    def _in_container(self, box, argv):
        if argv[0] == "sh":
            return 0, f"{box.shm_bytes} 1\n/dev/mxcd\n/dev/dri/renderD128\n"
        if argv[0] == "python":
            return 0, json.dumps({"tail": "", "code": None, "missing": []})
        if argv[0] != "gpu-test" or box.labels[_labels.RELEASE] in self.broken or not self.loaded:
            return 1, "no GPU"
        self.tested.add((box.id, box.started, self.loaded))
        return 0, ""

    @property
    def loaded(self):
        return _files.read_text(_hardware.MODULE / "version")

    def _load(self):
        if not self.loaded:
            _hardware.MODULE.mkdir(exist_ok=True)
            (_hardware.MODULE / "version").write_text(self.installed)

    def is_healthy(self):
        return bool(self.loaded) and not self.sick and self.loaded not in map(MODULES.get, self.broken)

    def is_proven(self):
        box = self.box("swift")
        return bool(box and box.status == "running" and self.is_healthy()) and any(
            (box.id, self.loaded) == (identity, module) and (started == box.started or not self.disturbed)
            for identity, started, module in self.tested
        )

    def _obey(self, argv, env):
        if argv[0] == "before":
            self.drained = True
        elif argv[0] == "after":
            self.drained = False
            self.outcomes.append(env["METAX_OUTCOME"])
            self.unproven_hand_backs += [] if self.is_proven() else [env["METAX_OUTCOME"]]
            self.disturbed = False
        elif argv[0].endswith(".run"):
            self.installed = MODULES[Path(argv[0]).parent.name]
        elif argv[:2] == ["modprobe", "-r"]:
            if any(task.holds_gpu for task in self.engine.tasks.values()):
                return Completed(1, "Module metax is in use")
            shutil.rmtree(_hardware.MODULE)
        elif argv[0] == "modprobe":
            self._load()
        elif argv[0] == "realpath":
            return Completed(0, "".join(f"{os.path.realpath(path)}\0" for path in argv[3:]))
        elif argv[0] == "systemd-run":
            self.reboot_due = True
        elif argv[0] == "systemctl" and argv[1] in ("start", "stop"):
            self.agent_runs = argv[1] == "start"
        elif argv[:2] == ["systemctl", "is-active"]:
            return Completed(0 if self.agent_runs else 3)
        return Completed(0, self.installed if argv[0] == "modinfo" else "")

    def _command(self, argv, _timeout, env=None, **_more):
        name = os.path.basename(argv[0])
        self.commands.append(name)

        def act():
            return Completed(self.codes[name], "it said no") if self.codes.get(name) else self._obey(list(argv), env)

        if set(argv[:2]) & set(READ_ONLY):
            return act()
        try:
            return self._effect(name, act)
        except OSError as error:
            return Completed(1, str(error))

    # What a test does to the node.

    def kill(self):
        self.dead = True
        raise Killed

    def cut_the_power(self):
        self.reboot()
        # What was proven before an outage is as good as on any node that has rebooted.
        starts = {box.id: box.started for box in self.engine.boxes.values()}
        self.tested |= {(box, starts[box], self.loaded) for box, _start, _module in self.tested if box in starts}
        self.kill()

    def holds_lock(self):
        return _state.load("lock").get("process") == self.me.identity()

    def reboot(self):
        for box in self.engine.boxes.values():
            self.engine.stop(box, by_hand=False)
        self.engine.tasks.clear()
        self.boots, self.reboot_due, self.agent_runs, self.me = self.boots + 1, False, True, self.engine.spawn("python")
        self.clock.sleep(600)
        shutil.rmtree(_hardware.MODULE, ignore_errors=True)
        self._load()
        self.docker = "running"
        for box in self.engine.boxes.values():
            if box.comes_back_at_boot and box.starts:
                self.engine.start(box)

    def create(self, release, name="swift", url=None, **facts):
        labels = {_labels.CONTAINER: name, _labels.RELEASE: release, _labels.IMAGE_ID: "sha256:image"}
        box = self.engine.create(f"{name}-{release}", labels | {_labels.SERVES: "yes" if url else ""}, **facts)
        self.urls[box.id] = url
        return box

    def box(self, name):
        return next((box for box in self.engine.boxes.values() if box.name == name), None)

    @property
    def release(self):
        return self.box("swift").labels[_labels.RELEASE]

    def start_job(self, name="swift", parent=1):
        """As `docker exec` would. None where Docker would refuse it."""
        try:
            box = self.engine.find(name)
            self.engine.exec(box, {})
        except Refused:
            return None
        self.jobs.append(self.engine.spawn("train", parent, container=box.id, cmdline="python train.py"))
        return self.jobs[-1]

    def start_kernel(self):
        """Through the first helper that can answer, whatever its container is called. None if there is none."""
        for box in (box for box in self.engine.boxes.values() if box.status == "running" and box.helpers):
            helper = next(iter(box.helpers.values()))
            self.jobs.append(self.engine.spawn("python", helper.pid, None, container=box.id, cmdline="ipykernel\0"))
            return self.jobs[-1]
        return None

    def start_job_on_the_host(self):
        self.jobs.append(self.engine.spawn("train", holds_gpu=True))
        return self.jobs[-1]

    def dead_jobs(self):
        return [job for job in self.jobs if job.pid not in self.engine.tasks]

    def end_jobs(self):
        while self.jobs:
            self.engine.tasks.pop(self.jobs.pop().pid, None)

    @contextmanager
    def locked_by(self, owner):
        other = self.engine.spawn("python")
        expires = int(self.clock.now) + 7200
        _state.update("lock", owner=owner, purpose="prune", since="noon", expires=expires, process=other.identity())
        yield
        del self.engine.tasks[other.pid]

    def run(self, operation, **given):
        """One call of the module. None if its process was killed."""
        options = _operations.OPERATIONS[operation].options
        checked = ArgumentSpecValidator(options).validate({k: v for k, v in DEFAULTS.items() if k in options} | given)
        assert not checked.error_messages
        try:
            return _operations.run(operation, checked.validated_parameters)
        except Killed:
            return None

    def switch(self, release, **given):
        return self.run("switch", candidate=f"swift-{release}", release=release, **given)

    def change_driver(self, **given):
        return self._through_reboots("change_driver", given)

    def maintain(self, **given):
        return self._through_reboots("maintain", given)

    def _through_reboots(self, operation, given):
        """Calls again after each reboot, as the controller does."""
        for _call in range(4):
            done = self.run(operation, **given)
            if self.reboot_due:
                self.reboot()
            elif done and done["outcome"] == "rebooting":
                self.clock.sleep(_reboot.SECONDS_TO_GO_DOWN)
            if not done or done["outcome"] != "rebooting":
                break
        return done

    def look(self, name, /, **options):
        """None where the probe is refused."""
        return _probes.run({name: options})["node"].get(name)

    def probe(self, name, /, **options):
        answer = _probes.run({name: options})
        assert not answer["refusals"]
        return answer["node"][name]

    def converge(self, release="old", verify=VERIFY, **facts):
        """Launches a first container."""
        box = self.create(release, **facts)
        assert self.run("launch", candidate=box.name, verify=verify)["outcome"] == "passed"
        self.effects.clear()
        self.disturbed = False
        return box
