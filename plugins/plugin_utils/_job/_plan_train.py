"""What one node brings to a job, and what it has against it."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._base import _values
from ...module_utils._base._errors import Refusal
from ...module_utils._gpu import _dies
from .._core._answers import Node, Probes
from .._core._plan import Arguments, Plan
from .._core._roster import Roster
from .._core._run import Run
from .._core._safety import Gate, Lease, container_name, gate_obstacle
from .._core._settings import CONTAINER, OPTIONS, Variables
from .._health._judging import Judging
from . import _arguments, _needs, _training, _wiring

UPSTREAM_EXAMPLE = "examples/train/full/train.sh"


def _require_choice(given: Variables) -> None:
    """Among several containers, a job does not start in one that was only guessed."""
    present = given.read(Roster).present
    idle = [name for name in present if not given.within(name)["swift_container_ready_url"]]
    named = given.run.order.get(CONTAINER) or given.look_up(CONTAINER) or OPTIONS[CONTAINER]["default"]
    if given.entries and named not in present and idle != [given.chosen]:
        remedy = f"Choose one with -e {CONTAINER}=NAME: {', '.join(present) or 'none is present'}."
        raise Refusal(f"It is not clear which of swift_containers the job is for, since {named} is not there", remedy)


@dataclass(frozen=True)
class Launch:
    """What starting or resuming a job needs, and watching or stopping one does not."""

    gate: Gate
    judging: Judging
    request: _training.Request | None
    wiring: _wiring.Wiring
    processes: int | None
    master_address: str | None
    accept_first: bool
    own_image: bool
    # Whether the job's variables may lead it to other packages than the probe finds.
    own_paths: bool
    # The names in swift_train_env.
    variables: list[str]

    @classmethod
    def read(cls, given: Variables) -> Launch:
        _require_choice(given)
        own = given.parsed("swift_train_env", _values.environment)
        return given.fill(
            cls,
            "swift_train_",
            gate=given.read(Gate),
            judging=given.read(Judging),
            request=_training.request(given),
            wiring=given.read(_wiring.Wiring),
            variables=sorted(own),
            own_image=bool(given["swift_image_ref"]),
            own_paths=not own.keys().isdisjoint(("PATH", "PYTHONPATH")),
        )


@dataclass(frozen=True)
class Settings:
    name: str
    container: str
    lease: Lease
    launch: Launch | None
    action: str
    wait: bool
    stall_timeout: int
    stop_timeout: int
    save_on_request: bool
    save_timeout: int

    @classmethod
    def read(cls, given: Variables) -> Settings:
        return given.fill(
            cls,
            "swift_train_",
            name=_training.job_name(given),
            container=container_name(given),
            lease=given.read(Lease),
            launch=given.read(Launch) if given["swift_train_action"] in ("start", "resume") else None,
        )


def probes(settings: Settings, run: Run) -> Probes:
    """The ways out ask nothing here, so that nothing stands in their way."""
    launch = settings.launch
    if not launch:
        return {}
    job = {"name": settings.name, "container": settings.container, "tool": _training.tool()}
    return {
        "job": {**job, "request": launch.request or run.order.get("recorded") or {}},
        "gate": launch.gate.question("job", scoped=True, job=settings.name),
        "gpus": {},
        "network": {"address": run.address},
        "mounts": {"name": settings.container, "folders": []},
        **launch.judging.probes(),
    }


def _obstacle(launch: Launch, node: Node) -> str | None:
    files = node["job"]["files"]
    if node["mounts"]["present"]:
        return node["mounts"]["present"]
    if files and "error" in files["config"]:
        return f"{node['job']['request']['config']} cannot be read: {files['config']['error']}"
    if files and files["config"].get("options", {}).get("hub_token"):
        return f"{node['job']['request']['config']} holds hub_token, which ms-swift prints; put it into swift_train_env"
    if files and files["missing"]:
        return f"{files['missing'][0]} does not exist in the container"
    return None if launch.gate.forced else gate_obstacle(node["gate"]) or launch.judging.objection(node)


def _variables(launch: Launch, node: Node) -> dict[str, str]:
    """Those of Swift's configuration file count last, as they do for Swift."""
    job = node["job"]
    return {**(job["files"]["config"].get("env", {}) if job["files"] else {}), **job["env"], **launch.wiring.env}


def _ranks(launch: Launch, node: Node) -> tuple[int, int]:
    """How many ranks the node runs, and how many devices its container must have for them."""
    job, dies = node["job"], _dies.of_boards(node["health"]["gpus"])
    env = _variables(launch, node)
    chosen, configured = _dies.chosen(env), env.get("NPROC_PER_NODE", "")
    given = launch.processes or (int(configured) if configured.isdecimal() else None)
    wanted = chosen or _dies.devices(job["boards"] or [gpu["bus_id"] for gpu in node["gpus"]["pci"]], dies)
    counted = job["devices"] and job["devices"]["count"]
    return given or chosen or counted or wanted, min(wanted, given or wanted)


def _lack(launch: Launch, node: Node, request: _training.Request, result: Plan) -> tuple[str, str] | None:
    """What the container lacks for the job, and the remedy. What may not concern the job is only noted."""
    job, (ranks, needed) = node["job"], _ranks(launch, node)
    options, count = _training.options(request), job["devices"]["count"]
    # A script's arguments need not be Swift's, and it may bring a Python of its own.
    elsewhere = launch.own_paths or request["kind"] == "script"
    on_cpu = _arguments.is_on(options, "use_cpu")
    if count is None and not launch.processes and not (job["last"] or {}).get("running"):
        result.note(f"torch did not count the devices ({job['devices']['why']}), so {ranks} were assumed.")
    if count is not None and count < needed and not on_cpu and (count or not elsewhere):
        remedy = "Run health.yml with metax_health_level=active, or set swift_train_processes to use fewer."
        return f"has a torch that finds {count} of {needed} devices", remedy
    lack = _needs.lack(options, job["files"]["missing_modules"], launch.own_image)
    if lack and elsewhere:
        result.note("The container's python {}. {}".format(*lack))
    return None if elsewhere else lack


def _means(launch: Launch, node: Node, result: Plan) -> Arguments:
    route = _wiring.route(launch.wiring, _variables(launch, node), node["network"])
    result.note(*route.notes)
    return {
        "processes": _ranks(launch, node)[0],
        "processes_given": bool(launch.processes),
        "address": launch.master_address or route.address,
        "port": route.port,
        "env": route.env,
    }


def _offer(launch: Launch, node: Node, result: Plan) -> Arguments:
    job = node["job"]
    request = job["request"]
    if request and "config" in request:
        request = request | {"configured": job["files"]["config"].get("options", {})}
    if request and (request["script"] or "").endswith(UPSTREAM_EXAMPLE):
        result.note(f"{UPSTREAM_EXAMPLE} asks for 76 GiB of GPU memory, and a C500 has 64. It also needs ModelScope.")
    if request and not any(f"{request['output']}/".startswith(f"{volume}/") for volume in job["volumes"]):
        result.note(f"No volume covers {request['output']}: the checkpoints stay in the container.")
    if request and request.get("configured", {}).get("output_dir"):
        result.note(f"The job writes to {request['output']}, not to the output_dir of {request['config']}.")
    return {
        **{key: job[key] for key in ("files", "image", "last", "earlier")},
        "assets": job.get("assets", {}),
        **_means(launch, node, result),
        "request": request,
        "variables": launch.variables,
        "accept_first": launch.accept_first,
        "has_arguments": bool(launch.request),
        "obstacle": _obstacle(launch, node),
        "lack": request and _lack(launch, node, request, result),
    }


def plan(settings: Settings, node: Node, run: Run) -> Plan:
    launch, result = settings.launch, Plan("job")
    gate = launch.gate if launch else {"container": settings.container}
    result.arguments = {
        **{key: getattr(settings, key) for key in ("name", "action", "container", "wait", "stall_timeout")},
        "save": settings.save_timeout if settings.save_on_request or settings.action == "save" else None,
        "module": {"gate": gate, "lease": settings.lease, "grace": settings.stop_timeout},
        **(_offer(launch, node, result) if launch else {}),
    }
    if launch:
        result.arguments["saves"] = settings.save_on_request and bool((node["job"]["files"] or {}).get("has_callbacks"))
    return result
