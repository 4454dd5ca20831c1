"""The nodes run a first image, the builder has published a second, and the ways to get it are broken."""

import json
import re

import pytest

from lab import MIRROR_ADDRESS, fleet
from lab.waiting import wait_for
from tests.support import fleet as operator
from tests.support import stages
from tests.support.delivery import NEW_SWIFT, PASSWORDS, blobs_pulled, layers, mirror_log
from tests.support.fleet import finish, inspect, job, node, sh

SLOW_IMAGE = {"swift_image_ref": f"{MIRROR_ADDRESS}:5444/lab/ballast:1"}


@pytest.fixture(autouse=True)
def published(play):
    def prepare(_names):
        assert (play("site").code, play("build", **NEW_SWIFT).code) == (0, 0)

    stages.converged(prepare=prepare, together=True)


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


@pytest.mark.parametrize(("name", "host"), [("containerd", "172.29.77.31:5000"), ("http", MIRROR_ADDRESS)])
def test_a_wrong_password(play, name, host):
    wrong = [{"host": host, "username": "lab", "password": "not-the-one"}]
    settings = {"swift_image_credentials": wrong, "swift_image_serve_registry": name != "http"}
    assert_fails_then_mends(play, name, ["Correct its entry in swift_image_credentials"], **settings)


@stages.at_risk("builder")
def test_a_corrupt_archive(play):
    archive = sh("builder", "ls -t /srv/shared/images/*.tar.gz | head -1")
    sh("builder", f"printf garbage | dd of={archive} bs=1 seek=99999 conv=notrunc")
    assert_fails_then_mends(play, "shared", ["is corrupt", "build.yml"], lambda: play("build", **NEW_SWIFT))


@stages.at_risk("http")
def test_a_full_disk(play):
    sh(
        "http",
        "mkdir -p /var/lib/metax-fleet/downloads; mount -t tmpfs -o size=20M small /var/lib/metax-fleet/downloads",
    )
    words = ["downloads has 20 MiB free", "Make room"]
    assert_fails_then_mends(play, "http", words, lambda: sh("http", "umount /var/lib/metax-fleet/downloads"))
    assert_fails_then_mends(play, "containerd", ["/var/lib/containerd has"], swift_image_keep_free="900T")


def test_a_broken_download_goes_on_where_it_stopped(play):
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


def test_a_pull_that_outlasts_its_timeout_is_ended(play):
    late = play("stage", "--limit=classic", swift_image_transfer_timeout=1, **SLOW_IMAGE)
    assert (late.code, "Raise swift_image_transfer_timeout" in late.rows["classic"].text) == (2, True)
    wait_for("the end of the download", lambda: not downloading("classic"), 30)
    assert "ballast" not in sh("classic", "docker images")


@stages.at_risk()
def test_a_registry_that_dies_during_the_pull_of_an_image_of_ones_own(play, ca):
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


def test_only_so_many_nodes_download_at_once(play):
    before = len(blobs_pulled())
    assert play("stage", "--limit=classic,containerd", swift_image_parallel_downloads=1, **NEW_SWIFT).code == 0
    order = [address for address, _, _ in blobs_pulled()[before:]]
    assert len(set(order)) == 2
    assert order == sorted(order, key=order.index)


def test_tls_is_checked_and_a_proxy_is_used(play):
    stages.spoil("builder")
    trl = {"swift_image_packages": ["trl==0.29.1"], "swift_image_archive_folder": ""}
    untrusted = play("build", "--limit=builder", swift_image_ca_file="", **trl)
    assert untrusted.code == 2
    assert "certificate" in untrusted.output
    proxied = play("build", "--limit=builder", "-vvv", swift_image_proxy_url=f"http://{MIRROR_ADDRESS}:3128", **trl)
    assert proxied.code == 0
    assert f"CONNECT {MIRROR_ADDRESS}:443" in mirror_log("proxy")
    assert not re.search(PASSWORDS, proxied.output)


def test_prune_removes_our_old_images_and_cache_and_nobody_elses(play):
    stages.spoil("builder")
    assert play("stage", "--limit=classic", **NEW_SWIFT).code == 0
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
