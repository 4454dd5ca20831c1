"""A Docker engine and a process table in memory. tests/contract holds them to what the real ones do."""

import hashlib
import json
import re
import struct
import time
from dataclasses import dataclass, field
from itertools import count
from urllib.parse import parse_qs, unquote, urlsplit

from plugins.module_utils._base._processes import Process
from plugins.module_utils._docker._engine import Answer
from plugins.module_utils._docker._inspected import HELPERS, Container

VERSION = "1.45"
IMAGE = "sha256:image"
NEVER = "0001-01-01T00:00:00Z"


class Clock:
    """Stands in for the module `time`. Sleeping takes none."""

    strftime, gmtime = staticmethod(time.strftime), staticmethod(time.gmtime)

    def __init__(self):
        self.now = 1_800_000_000.0

    def time(self):
        return self.now

    monotonic = time

    def sleep(self, seconds):
        self.now += seconds

    def stamp(self):
        return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(self.now)) + f".{int(self.now % 1 * 1e9):09d}Z"


@dataclass
class Task:
    process: Process
    container: str = ""
    cmdline: str = ""
    environ: str = ""
    holds_gpu: bool = False


@dataclass
class Box:
    """A container."""

    id: str
    name: str
    created: str
    labels: dict
    shm_bytes: int = 64 << 20
    env: list = field(default_factory=list)
    # The command lines of the children that its command starts.
    workers: tuple = ()
    status: str = "created"
    started: str = NEVER
    pid: int = 0
    starts: bool = True
    command: tuple = ("sleep", "infinity")
    # Its command ends at once.
    crashes: bool = False
    policy: str = "unless-stopped"
    restarts: int = 0
    stopped_by_hand: bool = False
    output: str = ""
    # What was written outside the volumes, by path.
    files: dict = field(default_factory=dict)
    binds: dict = field(default_factory=dict)
    # The process of each helper, once it has started.
    helpers: dict = field(default_factory=dict)

    @property
    def running(self):
        return self.status in ("running", "paused", "restarting")

    @property
    def comes_back_at_boot(self):
        if self.policy == "unless-stopped":
            return self.status != "created" and not self.stopped_by_hand
        return self.policy == "on-failure" and self.status != "created"


def frame(text):
    return struct.pack(">BxxxI", 1, len(text.encode())) + text.encode()


class Refused(Exception):
    """Its arguments are the status and the message."""


class MemoryEngine:
    def __init__(self, clock):
        self.clock, self.boxes, self.tasks, self.execs = clock, {}, {}, {}
        self.numbers = count(100)
        # Gives the exit code and the output of a command in a container.
        self.program = lambda box, argv: (0, "")

    def spawn(self, name, parent=1, session=0, **facts):
        self.clock.sleep(0.01)
        pid = next(self.numbers)
        process = Process(pid, name, parent, round(self.clock.now * 100), pid if session is None else session)
        self.tasks[process.pid] = Task(process, **facts)
        return process

    def create(self, name, labels=None, **facts):
        identity = hashlib.sha256(str(next(self.numbers)).encode()).hexdigest()
        self.boxes[identity] = Box(identity, name, self.clock.stamp(), labels or {}, **facts)
        return self.boxes[identity]

    def find(self, key):
        named = [box for box in self.boxes.values() if box.name == key]
        found = named or [box for box in self.boxes.values() if box.id.startswith(key)]
        if not found:
            raise Refused(404, f"No such container: {key}")
        return found[0]

    def start(self, box):
        if box.status == "paused":
            raise Refused(409, "cannot start a paused container, try unpause instead")
        if not box.starts:
            raise Refused(400, "error gathering device information")
        if box.running:
            return
        box.started, box.stopped_by_hand = self.clock.stamp(), False
        if box.crashes:
            box.status = "exited" if box.policy == "no" else "restarting"
        else:
            box.status = "running"
            box.pid = self.spawn("docker-init", container=box.id).pid
            command = self.spawn("sleep", box.pid, container=box.id)
            for cmdline in box.workers:
                self.spawn("python", command.pid, container=box.id, cmdline=cmdline, holds_gpu=True)
            for name in Container(self.inspect(box)).helpers:
                self._start_helper(box, name)

    def _start_helper(self, box, name):
        """As the script of swift_container_services does. A session of None is a new one."""
        keeper = self.spawn("sh", box.pid, None, container=box.id, cmdline=f"sh\0-c\0{HELPERS}\0{name}\0")
        box.helpers[name] = self.spawn(name, keeper.pid, keeper.pid, container=box.id, cmdline=f"{name}\0")

    def stop(self, box, by_hand=True):
        if box.running:
            box.status, box.pid, box.stopped_by_hand = "exited", 0, by_hand
            self.tasks = {pid: task for pid, task in self.tasks.items() if task.container != box.id}

    def pause(self, box):
        if box.status != "running":
            raise Refused(409, f"Container {box.id} is not running")
        box.status = "paused"

    def unpause(self, box):
        if box.status != "paused":
            raise Refused(500, f"Container {box.id} is not paused")
        box.status = "running"

    def rename(self, box, name):
        if any(other.name == name for other in self.boxes.values()):
            raise Refused(400 if box.name == name else 409, f"The container name {name} is already in use")
        if box.status == "restarting":
            raise Refused(500, "sandbox not found")
        box.name = name

    def update(self, box, changes):
        box.policy = changes["RestartPolicy"]["Name"]

    def logs(self, box):
        return frame(box.output)

    def changes(self, box):
        paths = {path[: match.start()] for path in box.files for match in re.finditer("(?<=.)/|$", path)}
        return [{"Path": path, "Kind": 1} for path in sorted(paths)]

    def remove(self, box):
        if box.running:
            raise Refused(409, "You cannot remove a running container")
        del self.boxes[box.id]

    def exec(self, box, options):
        if box.status != "running":
            raise Refused(409, f"Container {box.id} is not running, or is paused")
        identity = str(next(self.numbers))
        self.execs[identity] = {"box": box, "options": options, "ExitCode": None}
        return {"Id": identity}

    def _run(self, job, detach):
        box, options = job["box"], job["options"]
        if detach:
            self.spawn(options["Cmd"][0], container=box.id, environ="\0".join(options.get("Env", [])))
            return b""
        # The first four words are those of `timeout`.
        job["ExitCode"], text = self.program(box, options["Cmd"][4:])
        return frame(text)

    def inspect(self, box):
        state = {"Status": box.status, "Running": box.running, "Paused": box.status == "paused"}
        state |= {"Restarting": box.status == "restarting"}
        host = dict.fromkeys(("Devices", "Binds", "GroupAdd", "Ulimits", "SecurityOpt"))
        host |= {"Init": True, "ShmSize": box.shm_bytes, "NetworkMode": "none", "IpcMode": "private", "UTSMode": ""}
        host |= {"Privileged": False, "RestartPolicy": {"Name": box.policy}}
        host |= {"LogConfig": {"Type": "json-file", "Config": {}}}
        return {
            "Id": box.id,
            "Name": f"/{box.name}",
            "Image": IMAGE,
            "Created": box.created,
            "Path": box.command[0],
            "Args": list(box.command[1:]),
            "RestartCount": box.restarts,
            "State": state | {"StartedAt": box.started, "Pid": box.pid},
            "Config": {"Image": "swift:1", "Labels": box.labels, "Env": box.env, "WorkingDir": ""},
            "HostConfig": host,
            "Mounts": [{"Type": "bind", "Source": source, "Destination": at} for at, source in box.binds.items()],
        }

    def _route(self, method, path, query, body):
        kind, key, verb = re.fullmatch(r"/(\w+)/(.+?)(?:/(\w+))?", path).groups()
        if kind == "system" or (kind, key) == ("images", "json"):
            return {}
        if kind == "images":
            raise Refused(404, f"No such image: {key}")
        if kind == "exec":
            job = self.execs[key]
            return self._run(job, body.get("Detach")) if verb == "start" else {"ExitCode": job["ExitCode"]}
        if key == "json":
            shown = [box for box in self.boxes.values() if box.running or "all" in query]
            return [
                {"Id": box.id, "Names": [f"/{box.name}"], "Labels": box.labels, "State": box.status, "ImageID": IMAGE}
                for box in shown
            ]
        action = self.remove if method == "DELETE" else self.inspect if verb == "json" else getattr(self, verb)
        return action(self.find(key), *{"rename": query.get("name"), "exec": [body], "update": [body]}.get(verb, []))

    def exchange(self, method, target, body, _timeout, _headers):
        """Takes the place of one request on the engine's socket."""
        address = urlsplit(target)
        if address.path == "/_ping":
            return Answer(200, b"OK", {"api-version": VERSION})
        assert address.path.startswith(f"/v{VERSION}/")
        try:
            path = unquote(address.path).removeprefix(f"/v{VERSION}")
            answer = self._route(method, path, parse_qs(address.query), json.loads(body or "{}"))
        except Refused as refused:
            return Answer(refused.args[0], json.dumps({"message": refused.args[1]}).encode(), {})
        data = answer if isinstance(answer, bytes) else b"" if answer is None else json.dumps(answer).encode()
        return Answer(200, data, {})
