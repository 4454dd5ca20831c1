"""The lab's containers: a mirror, and one node for each inventory host that has `lab_node`."""

import io
import json
import socket
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from docker import DockerClient
from docker.errors import APIError, NotFound
from docker.models.containers import Container
from docker.types import IPAMConfig, IPAMPool

from . import LABEL, MIRROR_ADDRESS, NAME, SOURCE, SSH_KEY, SUBNET, LabError, engine, token_registry
from .sim.faults import FAULT_FILE, FAULTS
from .waiting import wait_for

# Nodes share this machine's kernel: they may not load modules, reboot it or set its clock.
WITHHELD_CAPABILITIES = ["SYS_RESOURCE", "SYS_MODULE", "SYS_BOOT", "SYS_TIME", "SYS_RAWIO"]
SUITE_FAMILIES = {"bullseye": "deb", "forky": "rpm"}
SHARED = f"{NAME}-shared:/srv/shared"
# On cgroup v1 a paused process cannot be killed, and so neither can its node.
THAW = "find /sys/fs/cgroup/freezer/ -name freezer.state | while read -r path; do echo THAWED >$path; done"
SSH_OPTIONS = ["-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", "-oLogLevel=ERROR"]


@dataclass(frozen=True)
class Node:
    name: str
    address: str
    family: str = "deb"
    gpus: int = 8
    packages: str = ""
    # One of Debian's other suites, in place of trixie.
    suite: str = ""
    # Whether it has Slurm, Prometheus, Alertmanager and the node exporter.
    cluster: bool = False

    @property
    def image(self) -> str:
        return self.suite or ("vm" if self.family == "vm" else "cluster" if self.cluster else "node")


def read_nodes(inventory: Path) -> list[Node]:
    command = [str(Path(sys.executable).with_name("ansible-inventory")), "--list", "-i", str(inventory)]
    listing = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    hosts = json.loads(listing.stdout or "{}").get("_meta", {}).get("hostvars", {})
    nodes = [Node(name, host["ansible_host"], **host["lab_node"]) for name, host in hosts.items() if "lab_node" in host]
    if not nodes:
        raise LabError(f"{inventory} has no host with the variable lab_node. {listing.stderr}")
    for node in nodes:
        if node.suite and SUITE_FAMILIES.get(node.suite) != node.family:
            known = " or ".join(f"{suite} with family {family}" for suite, family in SUITE_FAMILIES.items())
            raise LabError(f"The lab has no {node.family} node of suite {node.suite} for {node.name}. Use {known}.")
    return nodes


def _execute(container: Container, *argv: str) -> None:
    code, output = container.exec_run(["timeout", "300", *argv])
    if code:
        raise LabError(f"{' '.join(argv)} failed on {container.name}:\n{output!r}")


def _listening(address: str, port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((address, port)) == 0


def _greets(address: str) -> bool:
    """QEMU accepts a connection long before its guest does."""
    with suppress(OSError), socket.create_connection((address, 22), timeout=5) as connection:
        return connection.recv(4) == b"SSH-"
    return False


def _node_files() -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.add(SOURCE / "node", "opt/lab/node")
        archive.add(SOURCE / "vm", "opt/lab/vm")
        archive.add(SOURCE / "sim", "opt/lab/sim")
        archive.add(SSH_KEY.with_suffix(".pub"), "opt/lab/key.pub")
    return buffer.getvalue()


def _create(client: DockerClient, name: str, address: str, image: str, **options: object) -> Container:
    created = client.api.create_container(
        image,
        name=f"{NAME}-{name}",
        hostname=name,
        labels={LABEL: "1"},
        networking_config={"EndpointsConfig": {NAME: client.api.create_endpoint_config(ipv4_address=address)}},
        **options,  # type: ignore[arg-type]
    )
    return client.containers.get(created["Id"])


def _start_node(client: DockerClient, node: Node, images: dict[str, str]) -> None:
    kind = "vm" if node.family == "vm" else "node"
    host_config = client.api.create_host_config(
        network_mode=NAME,
        cap_add=["ALL"],
        cap_drop=WITHHELD_CAPABILITIES,
        device_cgroup_rules=["a *:* rwm"],
        security_opt=["seccomp=unconfined", "apparmor=unconfined"],
        binds=[SHARED],
        cgroupns="private",
        tmpfs={"/run": "exec,mode=755", "/tmp": "exec,mode=1777"},
    )
    # The API's spelling of `--security-opt systempaths=unconfined`.
    host_config.update(MaskedPaths=[], ReadonlyPaths=[])
    container = _create(
        client,
        node.name,
        node.address,
        images[node.image],
        command=["/bin/sh", f"/opt/lab/{kind}/boot.sh", node.family, str(node.gpus), MIRROR_ADDRESS],
        environment={"container": "docker"},
        volumes=["/var/lib/docker", "/var/lib/containerd"],
        host_config=host_config,
    )
    container.put_archive("/", _node_files())
    container.start()
    wait_for(f"sshd on {node.name}", lambda: _greets(node.address), 600)
    if node.packages:
        _execute(container, "sh", "/opt/lab/node/preinstall.sh", MIRROR_ADDRESS, *node.packages.split())


def start(client: DockerClient, nodes: list[Node], images: dict[str, str], made_from: str) -> None:
    if not SSH_KEY.exists():
        subprocess.run(["ssh-keygen", "-q", "-ted25519", "-N", "", "-C", NAME, "-f", SSH_KEY], timeout=60, check=True)
    client.volumes.create(SHARED.partition(":")[0], labels={LABEL: "1"})
    try:
        ipam = IPAMConfig(pool_configs=[IPAMPool(subnet=SUBNET)])
        client.networks.create(NAME, internal=True, ipam=ipam, labels={LABEL: made_from})
    except APIError as error:
        raise LabError(f"The lab needs the subnet {SUBNET} to be free: {error.explanation}") from error
    _create(
        client,
        "mirror",
        MIRROR_ADDRESS,
        images["mirror"],
        host_config=client.api.create_host_config(network_mode=NAME, binds=[SHARED]),
    ).start()
    wait_for("the mirror", lambda: _listening(MIRROR_ADDRESS, 80) and _listening(MIRROR_ADDRESS, 5000), 60)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda node: _start_node(client, node, images), nodes))


def identity(client: DockerClient) -> str | None:
    """What the running lab was made from."""
    networks = client.networks.list(filters={"label": LABEL})
    has_mirror = client.containers.list(all=True, filters={"name": f"^{NAME}-mirror$"})
    return str(networks[0].attrs["Labels"][LABEL]) if networks and has_mirror else None


def _destroy(machine: Container) -> None:
    with suppress(APIError):
        machine.exec_run(["sh", "-c", THAW])
    machine.remove(force=True, v=True)


def replace(client: DockerClient, node: Node, images: dict[str, str]) -> None:
    with suppress(NotFound):
        _destroy(client.containers.get(f"{NAME}-{node.name}"))
    _start_node(client, node, images)


def remove(client: DockerClient) -> None:
    with ThreadPoolExecutor(4) as pool:
        found = client.containers.list(all=True, filters={"label": LABEL, "name": f"^{NAME}-"}, ignore_removed=True)
        list(pool.map(_destroy, found))
    for network in client.networks.list(filters={"label": LABEL}):
        network.remove()
    for volume in client.volumes.list(filters={"label": LABEL}):
        volume.remove()


def container_of(node: str) -> Container:
    client = engine.connect()
    if client:
        with suppress(NotFound):
            return client.containers.get(f"{NAME}-{node}")
    raise LabError(f"The lab has no node '{node}'. 'make lab-up' starts the hosts of inventories/lab.")


def set_faults(node: str, faults: list[str]) -> None:
    if unknown := sorted(set(faults) - set(FAULTS)):
        raise LabError(f"No such fault: {', '.join(unknown)}. Choose from: {', '.join(FAULTS)}.")
    _execute(container_of(node), "sh", "-c", f'echo "$*" >{FAULT_FILE}; /usr/local/sbin/lab-kernel sync', "-", *faults)


def start_token_registry() -> str:
    """Returns its address. It runs until the mirror stops."""
    if not _listening(MIRROR_ADDRESS, token_registry.PORT):
        program = Path(token_registry.__file__).read_text()
        container_of("mirror").exec_run(["python3", "-c", program, MIRROR_ADDRESS], detach=True)
        wait_for("the registry with tokens", lambda: _listening(MIRROR_ADDRESS, token_registry.PORT), 30)
    return f"{MIRROR_ADDRESS}:{token_registry.PORT}"


def ssh(node: str, words: list[str]) -> int:
    address = container_of(node).attrs["NetworkSettings"]["Networks"][NAME]["IPAddress"]
    terminal = ["-t"] if sys.stdin.isatty() else []
    return subprocess.call(["ssh", *terminal, *SSH_OPTIONS, "-i", str(SSH_KEY), f"ops@{address}", *words])
