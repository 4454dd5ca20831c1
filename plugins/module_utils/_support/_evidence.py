"""Collects the files of a support bundle, with secrets taken out."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any, Sequence

from .._base._files import read_end, read_text
from .._base._redact import redact, redact_json, secrets_of
from .._base._state import STATE_DIR
from .._docker import _engine
from .._docker._inspected import Container
from .._docker._labels import CONTAINER, PREFIX, environment_of, labels_of
from .._gpu import _hardware, _kernel_log
from .._gpu._smi_queries import DETAILS, LINKS
from .._gpu._smi_runner import NoAnswer, Runner
from .._packages._installed import installed_versions

SMI_COMMANDS = [(), ("-L",), *((*query.subcommand, query.flag) for query in DETAILS + LINKS), ("topo", "-m")]
PACKAGES = ["metax-driver", "metax-linux", "metax-linux-dkms", "mxfw", "mxsmt", "mxgvm", "dkms"]
FILE_BYTES = 1024 * 1024
OUTPUT_LINES = 100


def smi_file(args: Sequence[str]) -> str:
    return "mx-smi/" + ("_".join(word.lstrip("-") for word in args) or "table") + ".txt"


def smi_output(text: str) -> str | None:
    """What mx-smi printed, from the text of its file. None if it gave no answer."""
    found = re.fullmatch(r"(.*)\n\[exit code -?\d+\]\n", text, re.DOTALL)
    return found[1] if found else None


def smi_files(timeout: float) -> dict[str, str]:
    files = {}
    with Runner(None, timeout) as ask:
        for args in SMI_COMMANDS:
            name = smi_file(args)
            try:
                done = ask(*args)
            except NoAnswer as error:
                files[name] = f"[{error}]\n"
                break
            files[name] = f"{done.stdout}{done.stderr}\n[exit code {done.code}]\n"
    return files


def _docker() -> tuple[dict[str, Any], set[str]]:
    """Only fields that cannot hold a secret are taken. Also returns the values to look out for elsewhere."""
    info = _engine.call("GET", "/info")
    report = {
        key: info.get(key) for key in ("ServerVersion", "Driver", "DriverStatus", "DockerRootDir", "CgroupVersion")
    }
    report["containers"], secrets = [], set()
    for entry in _engine.call("GET", "/containers/json", all=1, filters=json.dumps({"label": [CONTAINER]})):
        found = _engine.call("GET", f"/containers/{entry['Id']}/json")
        env = environment_of(found)
        container = Container(found)
        secrets |= secrets_of(env, container.command)
        report["containers"].append(
            {
                "name": found["Name"],
                "image": found["Config"]["Image"],
                "state": {key: found["State"].get(key) for key in ("Status", "StartedAt", "ExitCode", "OOMKilled")},
                "labels": {key: value for key, value in labels_of(found).items() if key.startswith(PREFIX)},
                "environment_names": sorted(env),
                "helpers": container.helpers,
                "last_output": _engine.last_output(container, OUTPUT_LINES).splitlines() if container.is_ours else [],
                **{key: found["HostConfig"].get(key) for key in ("Privileged", "Devices", "Binds", "Ulimits")},
            }
        )
    return report, secrets


def collect(timeout: float, ask_smi: bool = True) -> dict[str, str]:
    try:
        docker, secrets = _docker()
    except _engine.EngineError as error:
        docker, secrets = {"error": error.cause}, set()
    versions = {
        "kernel": list(os.uname()),
        "module": _hardware.kernel_module(ask_smi=ask_smi),
        "packages": installed_versions(PACKAGES),
        "pci": _hardware.pci_gpus(),
    }
    files = {
        "kernel.log": _kernel_log.newest(timeout).output + "\n",
        "os-release": read_text("/etc/os-release") or "",
        "versions.json": json.dumps(versions, indent=2),
        "docker.json": json.dumps(docker, indent=2),
        **(smi_files(timeout) if ask_smi else {}),
    }
    for pattern in (
        "audit.log",
        "*.json",
        "containers/*.json",
        "jobs/*.json",
        "reservations/*.json",
        "monitor/history.json",
        "builds/*/build.log",
    ):
        for path in STATE_DIR.glob(pattern):
            files[str(Path("state") / path.relative_to(STATE_DIR))] = read_end(path, FILE_BYTES)
    return {
        name: (redact_json if name.endswith((".json", "/audit.log")) else redact)(text, secrets)
        for name, text in files.items()
    }
