"""From bare nodes to a first image, and to a second that differs in Swift alone."""

import re

import pytest

from lab.fleet import container_of
from tests.support import stages
from tests.support.delivery import NEW_SWIFT, PASSWORDS, blobs_pulled, layers, mirror_log
from tests.support.fleet import inspect, job, node, sh

NODES = ["classic", "containerd", "http", "shared"]


@pytest.fixture(scope="module")
def first(play):
    stages.bare()
    return play("site", "-vvv")


def test_preflight_tries_the_builders_mirrors_from_there_and_the_builder_from_the_nodes(play):
    stages.left_bare()
    sound = play("preflight", "-vvv")
    assert (sound.states, re.search(PASSWORDS, sound.output)) == (dict.fromkeys(["builder", *NODES], "ok"), None)
    untrusting = play("preflight", swift_image_ca_file="")
    assert {name for name, row in untrusting.rows.items() if "CERTIFICATE_VERIFY" in row.text} == {"builder", "http"}
    unpublished = play("preflight", "--limit=http,shared")
    assert ["swift_image_archive_" in row.text for row in unpublished.rows.values()] == [True] * 2
    container_of("builder").stop(timeout=0)
    off = play("preflight", "--limit=builder,classic")
    assert (off.states["builder"], "172.29.77.31:5000 cannot be reached" in off.rows["classic"].text) == (
        "unreachable",
        True,
    )


def test_one_build_reaches_every_node_on_both_image_stores(first):
    assert (first.code, first.states) == (0, dict.fromkeys(["builder", *NODES], "ok"))
    assert [layers(name) for name in NODES] == [layers("builder")] * 4
    assert inspect("classic", "swift")["Image"] != inspect("containerd", "swift")["Image"]
    assert [name for name in NODES if node(name).file("/var/lib/metax-fleet/builds").exists] == []
    assert {address for address, _, _ in blobs_pulled()} == {"172.29.77.32", "172.29.77.33"}


def test_the_builders_registry_wants_tls_and_the_password(first):
    status = "curl -s -o /dev/null -w '%{http_code}' --cacert /var/lib/metax-fleet/registry/certificate.pem"
    assert sh("builder", f"{status} https://172.29.77.31:5000/v2/") == "401"
    assert sh("builder", f"{status} http://172.29.77.31:5000/v2/") == "400"


def test_no_password_is_in_the_output_a_layer_the_history_or_a_log(first):
    assert re.search(r" - lab .*/pypi/simple/", mirror_log()), "the build did not log in to its mirrors"
    assert not re.search(PASSWORDS, first.output)
    everything = "docker save swift:v4.4.0; docker history --no-trunc swift:v4.4.0"
    assert sh("builder", f"({everything}) | grep -acE '{PASSWORDS}' || true") == "0"
    places = "/var/lib/metax-fleet /run/metax-fleet /var/log /root /home /tmp /etc/docker"
    for name in ["builder", *NODES]:
        assert sh(name, f"(grep -rlsE '{PASSWORDS}' {places}; journalctl | grep -E '{PASSWORDS}') || true") == ""


def test_a_second_run_moves_no_bytes(first, play):
    before = blobs_pulled(), mirror_log()
    again = play("site")
    assert (again.code, again.changes) == (0, 0)
    assert (blobs_pulled(), mirror_log()) == before


def test_a_new_swift_is_built_and_pulled_alone(first, play):
    assert play("build", **NEW_SWIFT).code == 0
    log = sh("builder", "cat $(ls -t /var/lib/metax-fleet/builds/*/build.log | head -1)")
    steps = dict(re.findall(r"^(#\d+) \[.*?\bstep '([^']*)'", log, re.MULTILINE))
    rerun = [title for number, title in steps.items() if f"\n{number} CACHED" not in log]
    assert rerun == ["Install ms-swift", "Check the image and write its manifest"]
    assert {"Install the MACA SDK", "Build cu-bridge", "Build vLLM", "Install Megatron-LM"} < set(steps.values())

    before = len(blobs_pulled())
    with job("classic", "swift"):
        staged = play("stage", "--limit=classic", **NEW_SWIFT)
    assert (staged.code, staged.states) == (0, {"classic": "ok"})
    old, new = layers("classic"), layers("classic", "swift:v4.4.2")
    assert old[:-2] == new[:-2]
    assert len({digest for _, digest, _ in blobs_pulled()[before:]}) == 3, "two layers and the image's configuration"
