"""For the scenario that installs from a bundle."""

import subprocess

from lab import fleet as lab
from tests.support.fleet import sh

NODES = ["apt", "dnf"]
UNTOUCHED = "find /etc /opt /usr /srv/swift /var/lib/metax-fleet /var/lib/dpkg -printf '%p %T@\\n' 2>&1 | cksum"


def tie_packages():
    """Gives the nodes an old library, and a package that needs exactly that version of it."""
    sh("apt", "apt-get -qq update && apt-get -qq install tied-library=1.0 tied-sibling=1.0")
    sh("dnf", "dnf -qy install tied-sibling-1.0")


def cut_the_network():
    lab.container_of("mirror").stop(timeout=0)


def carry(folder, node, parent, *more):
    """Puts a folder on a node, as a disk would."""
    sh(node, f"mkdir -p {parent}")
    command = ["tar", "-C", folder.parent, "-ch", folder.name, *more]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as tar:
        lab.container_of(node).put_archive(parent, iter(lambda: tar.stdout.read(1 << 20), b""))
    return f"{parent}/{folder.name}"


def untouched():
    return [sh(name, UNTOUCHED) for name in NODES]
