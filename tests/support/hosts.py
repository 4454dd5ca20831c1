"""What can befall a node of the lab."""

from contextlib import contextmanager

from lab import fleet as lab
from lab.waiting import wait_for


def on_console(name, script):
    """Through the lab's engine, so it needs no SSH. Gives the output, or None if the script fails."""
    code, output = lab.container_of(name).exec_run(["timeout", "200", "sh", "-ec", script])
    return None if code else output.decode().strip() or "done"


def _must(name, script):
    code, output = lab.container_of(name).exec_run(["timeout", "200", "sh", "-ec", script])
    assert code == 0, output.decode()


@contextmanager
def powered_off(name):
    """Every process dies at once, and the node boots again after the block. What was not synced is not lost."""
    machine = lab.container_of(name)
    # Nothing may run, or be paused again, between the thaw and the kill.
    machine.exec_run(["sh", "-c", f"kill -s STOP -- -1; {lab.THAW}"])
    machine.kill()
    machine.wait(timeout=60)
    try:
        yield
    finally:
        machine.start()
        wait_for(f"the boot of {name}", lambda: on_console(name, "systemctl is-active ssh docker; docker ps"), 120)


@contextmanager
def cut_off(name):
    """The node loses its network and runs on. Within the block that it gives, it cannot reach its storage either.

    The lab's shared folder is a volume and cannot hang, so a hard NFS mount is played by freezing the container.
    """

    @contextmanager
    def frozen():
        _must(name, "docker pause swift")
        try:
            yield
        finally:
            _must(name, "docker unpause swift")

    _must(name, "ip link set eth0 down")
    try:
        yield frozen
    finally:
        _must(name, "ip link set eth0 up")


def power_cut(name):
    with powered_off(name):
        pass


@contextmanager
def frozen_docker(name):
    _must(name, "systemctl kill --kill-whom=main --signal=STOP docker")
    try:
        yield
    finally:
        _must(name, "systemctl kill --kill-whom=main --signal=CONT docker")


@contextmanager
def stopped_docker(name):
    """Its socket goes with it, as that of a dockerd with `-H unix://` does. Under live-restore its containers stay."""
    _must(name, "systemctl stop docker.socket docker; rm -f /run/docker.sock")
    try:
        yield
    finally:
        _must(name, "systemctl reset-failed; systemctl start docker")


@contextmanager
def full_disk(name, folder, later=False):
    """Puts the folder's files on a small disk of their own, and fills that now or when the block calls for it."""

    def fill():
        _must(name, f"cat /dev/zero >>{folder}/.filler 2>/dev/null || true")

    spare = f"/run/disk{folder.replace('/', '-')}"
    # tmpfs and `mount --move` under a shared root do not go together, so the files are copied twice.
    move_in = f"mount -t tmpfs -o size=16m none {folder}; cp -a {spare}/. {folder}; rm -r {spare}"
    _must(name, f"cp -a {folder} {spare}; {move_in}")
    try:
        if not later:
            fill()
        yield fill
    finally:
        move_out = f"umount -l {folder}; find {folder} -mindepth 1 -delete; cp -a {spare}/. {folder}; rm -r {spare}"
        _must(name, f"rm -f {folder}/.filler; cp -a {folder} {spare}; {move_out}")
