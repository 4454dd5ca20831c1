"""The Docker engine under the lab: one that already runs, or a private one."""

import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import docker
from docker.errors import DockerException

from . import CACHE, NAME, LabError
from .waiting import wait_for

RUN = Path("/run") / NAME
SOCKET = f"unix://{RUN}/docker.sock"
DATA = CACHE / "engine"
LOG = CACHE / "engine.log"
API_TIMEOUT = 900


def _client(url: str) -> docker.DockerClient | None:
    try:
        docker.DockerClient(base_url=url, timeout=10).close()
    except DockerException:
        return None
    return docker.DockerClient(base_url=url, timeout=API_TIMEOUT)


def connect() -> docker.DockerClient | None:
    """The lab's own engine if it runs, else the machine's. A remote one is of no use: nodes are reached by address."""
    configured = os.environ.get("DOCKER_HOST", "")
    return _client(SOCKET) or _client(configured if configured.startswith("unix://") else "unix:///var/run/docker.sock")


def left_data() -> bool:
    return DATA.exists()


def start() -> docker.DockerClient:
    dockerd = shutil.which("dockerd", path=f"{os.environ['PATH']}:/usr/sbin")
    if os.geteuid() != 0 or not dockerd:
        raise LabError(
            "No Docker engine answers, and starting one takes root and dockerd. "
            "Start Docker and join the group 'docker', or run 'make lab-up' as root."
        )
    print("Starting a private Docker engine", flush=True)
    CACHE.mkdir(parents=True, exist_ok=True)
    RUN.mkdir(exist_ok=True)
    (RUN / "daemon.json").write_text("{}")
    (RUN / "docker.pid").unlink(missing_ok=True)
    own_files = [f"--host={SOCKET}", f"--data-root={DATA}", f"--exec-root={RUN}/exec", f"--pidfile={RUN}/docker.pid"]
    no_routing = ["--iptables=false", "--ip-forward=false", "--ip-masq=false", "--bridge=none"]
    with LOG.open("w") as log:
        daemon = subprocess.Popen(
            [dockerd, f"--config-file={RUN}/daemon.json", *own_files, *no_routing],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )

    def answering() -> docker.DockerClient | None:
        if daemon.poll() is not None:
            raise LabError(f"dockerd exited. The end of {LOG}:\n{LOG.read_text()[-2000:]}")
        return _client(SOCKET)

    return wait_for(f"dockerd (see {LOG})", answering, 120)


def _own_pid() -> int | None:
    with suppress(OSError, ValueError):
        pid = int((RUN / "docker.pid").read_text())
        if SOCKET in Path(f"/proc/{pid}/cmdline").read_text():
            return pid
    return None


def stop() -> None:
    """Stop the private engine and delete its data. Any other engine is left running."""
    pid = _own_pid()
    if pid is None:
        return
    os.kill(pid, signal.SIGTERM)
    wait_for("dockerd to stop", lambda: _own_pid() is None, 60)
    # dockerd leaves the handle of the host's network namespace mounted.
    subprocess.run(["umount", f"{RUN}/exec/netns/default"], capture_output=True, timeout=30, check=False)
    shutil.rmtree(RUN)
    shutil.rmtree(DATA)
    LOG.unlink(missing_ok=True)
