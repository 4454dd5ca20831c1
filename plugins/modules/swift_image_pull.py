#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)
"""Pull an image, unless that could fill the disk."""

from __future__ import annotations

DOCUMENTATION = r"""
module: swift_image_pull
short_description: Pull an image, unless that could fill the disk
author: gpufleet.metax maintainers (!UNKNOWN)
description:
  - Asks the registry for the image's size, and compares three times that with the free space where images go.
  - Unlike M(community.docker.docker_image_pull) after a check of its own, it looks when the node's turn has come,
    which in a large fleet is hours and many checkpoints later.
extends_documentation_fragment: [gpufleet.metax._common, gpufleet.metax._common.room]
options:
  name: {description: The image in its registry., type: str, required: true}
  timeout: {description: Seconds for the pull., type: int, default: 14400}
"""

EXAMPLES = r"""
- name: Pull the image
  gpufleet.metax.swift_image_pull:
    name: registry.example/swift:1
    room: {keep_free: 10737418240}
"""

RETURN = r"""
needed: {description: The bytes that were asked for., type: int, returned: success}
outcome: {description: It is V(passed)., type: str, returned: success}
"""

import json

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base._errors import Refusal, finish, tail
from ..module_utils._base._process import run
from ..module_utils._docker import _engine, _images
from ..module_utils._image import _logins

REMEDIES = {
    ("unauthorized", "denied", "auth credentials", "401"): "Correct its entry in swift_image_credentials.",
    ("no such manifest", "manifest unknown", "not found"): "Run build.yml, which pushes it, or correct the name.",
    ("x509", "certificate"): "Set swift_image_ca_file to the registry's CA.",
}
SYSTEM_CA = (
    "On the containerd store, Docker trusts only the system's CAs for a registry's token service. "
    "Add the CA to the node's own trust store, and restart Docker when no job runs."
)
ANYWAY = (
    "If Docker itself can reach the registry, through a proxy say, set swift_image_space_needed to skip this question."
)


def estimate(name: str) -> int:
    """The download and the unpacked layers lie side by side."""
    known = _engine.call("GET", "/info")["RegistryConfig"]["IndexConfigs"].get(name.partition("/")[0], {})
    insecure = [] if known.get("Secure", not name.startswith(("localhost", "127."))) else ["--insecure"]
    done = run(
        ["docker", "manifest", "inspect", "--verbose", *insecure, name], 120, {"DOCKER_CLI_EXPERIMENTAL": "enabled"}
    )
    if done.ok:
        return 3 * _images.compressed_bytes(json.loads(done.stdout))
    # The client calls most failures a missing manifest; the engine says what they were.
    try:
        _engine.call("GET", f"/distribution/{name}/json", headers=_logins.header(name))
    except _engine.EngineError as error:
        said = error.cause.lower()
        remedy = next((text for words, text in REMEDIES.items() if any(word in said for word in words)), ANYWAY)
        raise Refusal(f"The registry does not give {name}: {error.cause}", remedy) from error
    raise Refusal(
        f"The registry has {name}, but Docker's client cannot read its size: {tail(done.output, 1) or 'no answer'}",
        "That happens behind a proxy, and with OCI images on Docker 20.10. Set swift_image_space_needed.",
    )


def pull(name: str, room: _images.Room, timeout: int) -> dict[str, object]:
    needed = room.needed or estimate(name)
    _images.require_room([(_images.folders()[0], needed)], room.keep_free)
    # Docker retries a broken layer by itself, and keeps the finished ones.
    done = run(["docker", "pull", "--quiet", name], timeout)
    if done.trouble == "timeout":
        raise Refusal(f"Pulling {name} did not end within {timeout} s", "Raise swift_image_transfer_timeout.")
    if not done.ok:
        untrusted = "failed to authorize" in done.output and "x509" in done.output
        remedy = SYSTEM_CA if untrusted else "Check the registry and run this again; no container was touched."
        raise Refusal(f"Pulling {name} failed: {tail(done.output, 1)}", remedy)
    return {"changed": True, "needed": needed, "outcome": "passed", "msg": f"has {name}"}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "name": {"type": "str", "required": True},
            "room": _images.ROOM,
            "timeout": {"type": "int", "default": 14400},
        }
    )
    finish(module, lambda: pull(module.params["name"], _images.Room(**module.params["room"]), module.params["timeout"]))


if __name__ == "__main__":
    main()
