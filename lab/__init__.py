"""A test fleet of containers with real SSH, systemd and Docker, and simulated MetaX GPUs."""

from pathlib import Path

SOURCE = Path(__file__).resolve().parent
CACHE = Path.home() / ".cache" / "gpufleet-metax-lab"
SSH_KEY = CACHE / "id_ed25519"
NAME = "metax-lab"
LABEL = "gpufleet.metax.lab"
SUBNET = "172.29.77.0/24"
MIRROR_ADDRESS = "172.29.77.2"


class LabError(Exception):
    """The lab cannot go on; the message says what to do."""
