"""For the scenario that delivers images."""

import re

from lab import fleet
from tests.support.fleet import inspect, sh

NEW_SWIFT = {"swift_image_pins": {"python": "3.13", "swift": "v4.4.2"}}
# Plain and as HTTP encodes them; the brackets keep sudo's log of the search itself from matching.
PASSWORDS = "(mirror|registry)-pa55[w]ord|bGFiOm1pcnJvci1[w]YTU1d29y|ZmxlZXQ6cmVnaXN0cnkt[c]GE1NXdvcm"


def mirror_log(name="mirror"):
    return fleet.container_of("mirror").exec_run(["cat", f"/var/log/{name}.log"]).output.decode()


def blobs_pulled():
    """From the access log of the builder's registry: who asked, and how many bytes went."""
    log = sh("builder", "docker logs metax-registry 2>/dev/null")
    return re.findall(r'^(\S+) .*"GET /v2/\S+/blobs/(\S+) HTTP/\S+" 20[06] (\d+)', log, re.MULTILINE)


def layers(name, tag="swift:v4.4.0"):
    return inspect(name, tag)["RootFS"]["Layers"]
