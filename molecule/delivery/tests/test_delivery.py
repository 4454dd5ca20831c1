"""The tests build on each other: a first image, a second that differs in Swift alone, then broken ways to get it."""

import json
import re

import pytest

from lab import MIRROR_ADDRESS, fleet
from lab.waiting import wait_for
from tests.support import fleet as operator
from tests.support.fleet import finish, inspect, job, node, sh

NODES = ["classic", "containerd", "http", "shared"]
NEW_SWIFT = {"swift_image_pins": {"python": "3.13", "swift": "v4.4.2"}}
SLOW_IMAGE = {"swift_image_ref": f"{MIRROR_ADDRESS}:5444/lab/ballast:1"}
# Plain and as HTTP encodes them; the brackets keep sudo's log of the search itself from matching.
PASSWORDS = "(mirror|registry)-pa55[w]ord|bGFiOm1pcnJvci1[w]YTU1d29y|ZmxlZXQ6cmVnaXN0cnkt[c]GE1NXdvcm"


@pytest.fixture(scope="module")
def ca(tmp_path_factory):
    path = tmp_path_factory.mktemp("ca") / "ca.pem"
    path.write_bytes(operator.from_mirror("ca.pem"))
    return {"swift_image_ca_file": str(path)}


@pytest.fixture(scope="module")
def play(ca):
    return lambda name, *args, **variables: operator.play(name, *args, **ca | variables)


@pytest.fixture(scope="module")
def first(play):
    return play("site", "-vvv")


def mirror_log(name="mirror"):
    return fleet.container_of("mirror").exec_run(["cat", f"/var/log/{name}.log"]).output.decode()


def blobs_pulled():
    """From the access log of the builder's registry: who asked, and how many bytes went."""
    log = sh("builder", "docker logs metax-registry 2>/dev/null")
    return re.findall(r'^(\S+) .*"GET /v2/\S+/blobs/(\S+) HTTP/\S+" 20[06] (\d+)', log, re.MULTILINE)


def layers(name, tag="swift:v4.4.0"):
    return inspect(name, tag)["RootFS"]["Layers"]


def forget_new_swift(name):
    sh(name, "docker image inspect -f '{{join .RepoTags \"\\n\"}}' swift:v4.4.2 | xargs -r docker rmi")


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


def assert_fails_then_mends(play, name, words, mend=lambda: None, **broken):
    container = inspect(name, "swift")
    with job(name, "swift"):
        failed = play("stage", f"--limit={name}", **NEW_SWIFT | broken)
        mend()
        mended = play("stage", f"--limit={name}", **NEW_SWIFT)
    assert (failed.code, failed.states) == (2, {name: "failed"})
    assert [text for text in words if text not in failed.rows[name].text] == []
    assert (mended.code, layers(name, "swift:v4.4.2")) == (0, layers("builder", "swift:v4.4.2"))
    assert inspect(name, "swift")["State"] == container["State"]
    forget_new_swift(name)


@pytest.mark.parametrize(("name", "host"), [("containerd", "172.29.77.31:5000"), ("http", MIRROR_ADDRESS)])
def test_a_wrong_password(first, play, name, host):
    wrong = [{"host": host, "username": "lab", "password": "not-the-one"}]
    settings = {"swift_image_credentials": wrong, "swift_image_serve_registry": name != "http"}
    assert_fails_then_mends(play, name, ["Correct its entry in swift_image_credentials"], **settings)


def test_a_corrupt_archive(first, play):
    archive = sh("builder", "ls -t /srv/shared/images/*.tar.gz | head -1")
    sh("builder", f"printf garbage | dd of={archive} bs=1 seek=99999 conv=notrunc")
    assert_fails_then_mends(play, "shared", ["is corrupt", "build.yml"], lambda: play("build", **NEW_SWIFT))


def test_a_full_disk(first, play):
    sh("http", "mount -t tmpfs -o size=20M small /var/lib/metax-fleet/downloads")
    words = ["downloads has 20 MiB free", "Make room"]
    assert_fails_then_mends(play, "http", words, lambda: sh("http", "umount /var/lib/metax-fleet/downloads"))
    assert_fails_then_mends(play, "containerd", ["/var/lib/containerd has"], swift_image_keep_free="900T")


def test_a_broken_download_goes_on_where_it_stopped(first, play):
    archive = sh("http", "ls -t /srv/shared/images/*.tar.gz | head -1")
    stem = archive.removesuffix(".tar.gz")
    described = json.loads(sh("http", f"cat {stem}.json"))
    partial = f"/var/lib/metax-fleet/downloads/{stem.rpartition('/')[2]}.{described['sha256'][:12]}"
    sh("http", f"head -c -1000 {archive} >{partial}")
    assert play("stage", "--limit=http", **NEW_SWIFT).code == 0
    assert re.search(r'tar\.gz HTTP/1.1" 206 1000 ', mirror_log())
    assert not node("http").file(partial).exists


def downloading(name):
    return sh(name, "find /var/lib/docker/tmp -name 'GetImageBlob*' -size +1")


def test_a_pull_that_outlasts_its_timeout_is_ended(first, play):
    late = play("stage", "--limit=classic", swift_image_transfer_timeout=1, **SLOW_IMAGE)
    assert (late.code, "Raise swift_image_transfer_timeout" in late.rows["classic"].text) == (2, True)
    wait_for("the end of the download", lambda: not downloading("classic"), 30)
    assert "ballast" not in sh("classic", "docker images")


def test_a_registry_that_dies_during_the_pull_of_an_image_of_ones_own(first, play, ca):
    mirror = fleet.container_of("mirror")
    with job("classic", "swift"):
        process = operator.start("--limit=classic", playbook="playbooks/stage.yml", **ca, **SLOW_IMAGE)
        wait_for("the download", lambda: downloading("classic"), 120)
        mirror.kill()
        failed = finish(process)
        mirror.start()
        mended = play("stage", "--limit=classic", **SLOW_IMAGE)
    assert (failed.code, mended.code) == (2, 0)
    assert "Check the registry and run this again" in failed.rows["classic"].text
    assert inspect("classic", SLOW_IMAGE["swift_image_ref"])["Id"]


def test_only_so_many_nodes_download_at_once(first, play):
    forget_new_swift("classic")
    before = len(blobs_pulled())
    assert play("stage", "--limit=classic,containerd", swift_image_parallel_downloads=1, **NEW_SWIFT).code == 0
    order = [address for address, _, _ in blobs_pulled()[before:]]
    assert len(set(order)) == 2
    assert order == sorted(order, key=order.index)


def test_tls_is_checked_and_a_proxy_is_used(first, play):
    trl = {"swift_image_packages": ["trl==0.29.1"], "swift_image_archive_folder": ""}
    untrusted = play("build", "--limit=builder", swift_image_ca_file="", **trl)
    assert untrusted.code == 2
    assert "certificate" in untrusted.output
    proxied = play("build", "--limit=builder", "-vvv", swift_image_proxy_url=f"http://{MIRROR_ADDRESS}:3128", **trl)
    assert proxied.code == 0
    assert f"CONNECT {MIRROR_ADDRESS}:443" in mirror_log("proxy")
    assert not re.search(PASSWORDS, proxied.output)


def test_prune_removes_our_old_images_and_cache_and_nobody_elses(first, play):
    sh("builder", "printf 'FROM swift:v4.4.0\\nRUN echo >/theirs' | docker build -q --network none -t theirs -")
    old = sh("builder", "docker images -q swift:v4.4.2")
    sh("builder", "docker tag swift:v4.4.0 keep:me")
    newest = {"swift_image_env": {"NEWEST": 1}, "swift_image_archive_folder": ""}
    assert play("build", "--limit=builder", **newest).code == 0
    assert "steps.sh" in sh("builder", "docker buildx du --verbose")
    outcome = play("prune", "--limit=builder,classic", metax_prune_cache_days=0, **newest)
    assert (outcome.code, "has a tag of yours" in outcome.rows["builder"].text) == (0, True)
    assert re.search(r"keep image \S+ \d+ MiB: staged", outcome.rows["builder"].text)
    assert old not in sh("builder", "docker images -q")
    assert all(inspect("builder", name) for name in ("theirs", "keep:me", "swift:v4.4.0", "metax-registry"))
    cache = sh("builder", "docker buildx du --verbose")
    assert ("echo >/theirs" in cache, "Install ms-swift" in cache) == (True, False)
    assert "staged" in outcome.rows["classic"].text
    assert inspect("classic", "swift:v4.4.2")
