"""What bundle.yml must know of a site that it cannot reach. preflight.yml writes it into a small file."""

from __future__ import annotations

import json
import platform
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from ...module_utils._base._errors import Refusal
from ...module_utils._base._files import exclusively, write_atomically
from .._core._answers import Node, Probes, Revisions
from .._core._asking import require_answers
from .._core._host_answers import System

NAME, FORMAT = "metax_offline_systems", 1
PROBES: Probes = {
    "system": {},
    "driver": {"timeout": 0, "parameters": []},
    "docker": {"daemon_options": {}},
    "revisions": {},
    "ties": {},
}


class Controller(TypedDict):
    python: str
    machine: str
    glibc: str


class Profile(TypedDict):
    """Of one node. It holds no address and no secret."""

    system: System
    driver: str | None
    has_headers: bool
    has_docker: bool
    revisions: Revisions
    ties: dict[str, list[str]]


def this_controller() -> Controller:
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return Controller(python=python, machine=platform.machine(), glibc=platform.libc_ver()[1])


def profile_of(node: Node) -> Profile:
    require_answers(node)
    return Profile(
        system=node["system"],
        driver=node["driver"]["release"],
        has_headers=node["driver"]["headers"],
        has_docker=node["docker"]["installed"],
        revisions=node["revisions"],
        ties=node["ties"],
    )


@dataclass(frozen=True)
class Site:
    controller: Controller
    profiles: dict[str, Profile]

    @classmethod
    def load(cls, path: Path) -> Site:
        try:
            document = json.loads(path.read_bytes())
            if document["format"] != FORMAT:
                raise Refusal(f"{path} is from another version of gpufleet.metax", "Upgrade the collection here.")
            profiles = {
                host: Profile(**{key: kind[key] for key in Profile.__annotations__})  # type: ignore[typeddict-item]
                for kind in document["nodes"]
                for host in kind["hosts"]
            }
            controller = {key: str(document["controller"][key]) for key in Controller.__annotations__}
        except FileNotFoundError:
            raise Refusal(
                f"{NAME} names {path}, which is not there", "Bring the file that preflight.yml wrote."
            ) from None
        except (ValueError, KeyError, TypeError) as error:
            cause = f"{path} is not the file that preflight.yml writes ({type(error).__name__}: {error})"
            raise Refusal(cause, f"Copy it again, or correct {NAME}.") from None
        return cls(Controller(**controller), profiles)  # type: ignore[typeddict-item]

    def text(self) -> str:
        """Nodes that are alike share one line."""
        kinds: dict[str, list[str]] = {}
        for host, profile in sorted(self.profiles.items()):
            kinds.setdefault(json.dumps(profile, sort_keys=True), []).append(host)
        lines = ",\n".join(json.dumps({"hosts": hosts, **json.loads(profile)}) for profile, hosts in kinds.items())
        return f'{{"format": {FORMAT},\n"controller": {json.dumps(self.controller)},\n"nodes": [\n{lines}\n]}}\n'


def add(path: Path, host: str, profile: Profile) -> None:
    """The nodes that --limit leaves out keep their lines."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with exclusively(path.parent, 120):
        others = Site.load(path).profiles if path.exists() else {}
        write_atomically(path, Site(this_controller(), {**others, host: profile}).text().encode())
