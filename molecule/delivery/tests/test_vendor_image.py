"""The settings that the manual gives for MetaX's own image, on a stand-in for it."""

import json
import re

import yaml

from lab import MIRROR_ADDRESS
from tests.support import stages
from tests.support.fleet import ROOT, inspect, node


def test_metaxs_own_image_starts_a_bare_node_with_no_build(play, tmp_path):
    section = (ROOT / "docs/delivery.md").read_text().partition("## MetaX's own image")[2]
    own = yaml.safe_load(re.search(r"```yaml\n(.*?)```", section, re.DOTALL)[1])
    own["swift_image_ref"] = own["swift_image_ref"].replace("cr.metax-tech.com", f"{MIRROR_ADDRESS}:5000/opensource")
    own["docker_host_daemon_options"] = {"insecure-registries": [f"{MIRROR_ADDRESS}:5000"]}
    stages.bare("classic")
    outcome = play("site", "--limit=classic", swift_container_strict_driver=True, **own)
    assert (outcome.states, "verified; 8 GPUs healthy" in outcome.rows["classic"].text) == ({"classic": "ok"}, True)
    assert inspect("classic", "swift")["Config"]["Image"] == own["swift_image_ref"]
    assert not node("classic").file("/var/lib/metax-fleet/builds").exists
    report = tmp_path / "fleet.json"
    play("status", "--limit=classic", metax_compare_images=True, metax_report_json=str(report), **own)
    assert json.loads(report.read_text())["nodes"][0]["packages"]["ms-swift"] == "4.4.3"
