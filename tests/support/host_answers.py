"""What the probes of the host itself answer on a prepared node."""

from plugins.module_utils._docker._storage import in_force

GIB = 2**30
PYTHON = {"path": "/usr/bin/python3", "version": "3.9", "default_version": "3.9", "sees_packages": True}
RPM_TOOLS = {"manager": "dnf", "managers": ["dnf"]}
INFO = {"DockerRootDir": "/var/lib/docker", "Driver": "overlay2"}


def prepared_host(os_release, driver_release):
    return {
        "system": {"os_release": os_release, "machine": "x86_64", "kernel": "5.15.0-1", "manager": "apt"}
        | {"managers": ["apt"], "python": PYTHON},
        "gpus": {"pci": [{}] * 8, "groups": [44], "devices": ["/dev/dri", "/dev/mxcd"]},
        "driver": dict.fromkeys(("installed", "loaded", "headers", "smi_on_path", "smi_answers"), True)
        | {"installed_version": "3.9.10", "loaded_version": "3.9.10", "smi_path": "/opt/mxdriver/bin/mx-smi"}
        | {"release": driver_release, "held": ["metax-driver"], "has_sources": False}
        | {"options": "", "parameters": {}, "unfinished": False},
        "docker": dict.fromkeys(("installed", "cli", "buildx", "requests"), True)
        | {
            "engine": {"holds_data": True, "root": "/var/lib/docker", "version": "26.1.5", "rootless": False}
            | {"swarm": False, "storage_driver": "overlay2", "storage": in_force(INFO), "has_containers": True}
        }
        | {key: [] for key in ("differing_keys", "flag_keys", "our_clashes", "foreign_clashes", "awaiting_restart")}
        | dict.fromkeys(("error", "other_engine", "other_file"))
        | dict.fromkeys(("is_silent", "is_unused", "has_failed", "unwatched"), False)
        | {"version": "26.1.5", "storage": {}},
        "shm": {"bytes": 512 * GIB, "memory_bytes": 1024 * GIB, "fstab_line": None},
        "packages": {},
        "files": {},
        "monitor": {},
        "readiness": dict.fromkeys(
            ("secure_boot", "unprivileged_container", "rootless_process", "removes_ipc", "iommu"), False
        )
        | {"headers_on_offer": True, "free_bytes": {"/var/lib/docker": 900 * GIB}, "acs_bridges": 0}
        | {"killed_user": None},
    }
