"""Builds and transfers on hosts with logins of their own, through three versions of Docker."""

import json
import shlex
from contextlib import contextmanager

import pytest

from lab import MIRROR_ADDRESS, fleet
from tests.support import stages
from tests.support.delivery import layers
from tests.support.fleet import PROGRAMS, ROOT, from_mirror, inspect, paste, play, sh
from tests.support.releases import identity

pytestmark = pytest.mark.usefixtures("converged")
NODES = ["bullseye", "trixie", "forky"]
LOGIN = {"host": MIRROR_ADDRESS, "username": "lab", "password": "mirror-pa55word"}
HELPER = "/usr/bin/docker-credential-lab"


@pytest.fixture
def registry():
    return fleet.start_token_registry()


@pytest.fixture
def ca(tmp_path):
    (tmp_path / "ca.pem").write_bytes(from_mirror("ca.pem"))
    return {"swift_image_ca_file": str(tmp_path / "ca.pem")}


@contextmanager
def roots_logins(config, password):
    """Root has this file, and a credential helper that gives this password for every registry."""
    answer = json.dumps({"Username": "lab", "Secret": password})
    helper = f"#!/bin/sh\ncase $1 in get) cat >/dev/null; echo '{answer}' ;; list) echo '{{}}' ;; esac"
    for name in NODES:
        sh(name, f"mkdir -p /root/.docker; echo {shlex.quote(json.dumps(config))} >/root/.docker/config.json")
        sh(name, f"echo {shlex.quote(helper)} >{HELPER}; chmod 755 {HELPER}")
    try:
        yield
        assert [json.loads(sh(name, "cat /root/.docker/config.json")) for name in NODES] == [config] * 3
    finally:
        for name in NODES:
            sh(name, f"rm /root/.docker/config.json {HELPER}")


@contextmanager
def system_trusts_the_ca(name, registry):
    path, reload = (
        "/usr/local/share/ca-certificates/lab.crt",
        "update-ca-certificates --fresh; systemctl restart docker",
    )
    with stages.at_risk(name):
        sh(name, f"cp /etc/docker/certs.d/{registry}/gpufleet-metax.crt {path}; {reload}")
        yield
        sh(name, f"rm {path}; {reload}")


def test_preflight_gets_a_token_from_a_registry_whose_ca_docker_does_not_know_yet(registry, ca):
    image = ca | {"swift_image_ref": f"{registry}/lab/ballast:1", "swift_image_serve_registry": False}
    right, wrong = (
        play("preflight", "--limit=bullseye", **image, swift_image_credentials=[login]).rows["bullseye"]
        for login in (LOGIN, LOGIN | {"password": "expired"})
    )
    assert (right.state, "and its entry in swift_image_credentials" in wrong.text) == ("ok", True)


def test_our_login_beats_roots_helpers_at_a_registry_with_tokens_and_a_private_ca(registry, ca):
    settings = ca | {
        "swift_image_base_registry": registry,
        "swift_image_registry": f"{registry}/team",
        "swift_image_serve_registry": False,
        "swift_image_credentials": [LOGIN],
        "swift_image_name": "tokens",
    }
    with roots_logins({"credsStore": "lab", "credHelpers": {registry: "lab"}, "auths": {registry: {}}}, "expired"):
        # The build takes its base image from there. The containerd store's own push and pull need more.
        pushed = play("build", **settings)
        image = sh("forky", "docker images tokens --format '{{.Repository}}:{{.Tag}}' | head -1")
        assert image, "the build failed"
        pulled = play("stage", "--limit=forky", swift_image_ref=f"{registry}/lab/ballast:1", **settings)
        assert ["the node's own trust store" in outcome.rows["forky"].text for outcome in (pushed, pulled)] == [
            True
        ] * 2
        with system_trusts_the_ca("forky", registry):
            assert play("build", **settings).code == 0
        staged = play("stage", **settings)
    assert (staged.code, staged.states) == (0, dict.fromkeys(NODES, "ok"))
    assert [layers(name, image) for name in NODES] == [layers("forky", image)] * 3


def test_roots_other_logins_keep_working_beside_ours(registry, ca):
    arguments = {
        "folder": "/run/lab-logins",
        "registries": ["ours.invalid"],
        "credentials": [LOGIN | {"host": "ours.invalid"}],
    }
    access = ["-b", "-m", "gpufleet.metax.swift_image_access", "-a", json.dumps(arguments)]
    with roots_logins({"credsStore": "lab", "auths": {registry: {}}}, LOGIN["password"]):
        missing = play("stage", swift_image_ref=f"{registry}/lab/ballast:missing", **ca)
        assert ["correct the name" in missing.rows[name].text for name in NODES] == [True] * 3
        inventory = ROOT / "molecule/suites/inventory"
        assert paste(shlex.join([str(PROGRAMS / "ansible"), "-i", str(inventory), "all", *access])).code == 0
        for name in ("bullseye", "trixie"):
            sh(name, f"DOCKER_CONFIG=/run/lab-logins docker pull -q {registry}/lab/ballast:1")


def test_an_oci_image_on_docker_20_10_gets_a_remedy_that_works():
    image = f"{MIRROR_ADDRESS}:5000/lab/oci:1"
    build = f"docker buildx build -q --provenance=true -t {image} -"
    sh("forky", f"printf 'FROM {MIRROR_ADDRESS}:5000/lab/ballast:1\\nENV A=1' | {build} && docker push -q {image}")
    refused = play("stage", "--limit=bullseye,trixie", swift_image_ref=image)
    assert refused.states == {"bullseye": "failed", "trixie": "ok"}
    assert "OCI images on Docker 20.10. Set swift_image_space_needed" in refused.rows["bullseye"].text
    assert play("stage", "--limit=bullseye", swift_image_ref=image, swift_image_space_needed="1G").code == 0


def test_a_rebuild_on_the_containerd_store_has_the_same_id():
    ids = []
    for _attempt in range(2):
        assert play("build", "--limit=forky", swift_image_name="twice").code == 0
        tags = sh("forky", "docker images --format '{{.Repository}}:{{.Tag}}' | grep twice:").split()
        ids.append(inspect("forky", tags[0])["Id"])
        sh("forky", f"docker rmi {' '.join(tags)}")
    assert ids[0] == ids[1]


def test_an_archive_folder_that_cannot_be_written_is_named():
    sh("forky", "mkdir -p /mnt/images; mount -t tmpfs -o ro images /mnt/images")
    try:
        outcome = play("build", "--limit=forky", swift_image_archive_folder="/mnt/images")
    finally:
        sh("forky", "umount /mnt/images")
    assert (outcome.code, "Traceback" in outcome.output) == (2, False)
    assert "The folder /mnt/images cannot be used (Read-only file system)" in outcome.rows["forky"].text


@stages.at_risk("forky")
def test_the_registry_gets_selinux_labels_but_is_not_replaced_for_them():
    """The lab has no SELinux, so this shows only what Docker is asked for."""
    assert play("build", "--limit=forky").code == 0
    made = inspect("forky", "metax-registry")
    labelled = ["/var/lib/metax-fleet/registry:/config:ro,z", "/srv/swift/registry:/data:z"]
    assert made["HostConfig"]["Binds"] == labelled

    as_in_0_1_0 = ["docker", "run", "-d", "--name=metax-registry", "--network=host", "--restart=unless-stopped"]
    as_in_0_1_0 += ["--log-driver=json-file", "--log-opt=max-size=20m", "--log-opt=max-file=3", "--entrypoint=registry"]
    as_in_0_1_0 += [f"--volume={bind.replace(',z', '').replace(':z', ':rw')}" for bind in labelled]
    as_in_0_1_0 += [f"--env={item}" for item in made["Config"]["Env"]]
    as_in_0_1_0 += [f"--label={name}={value}" for name, value in made["Config"]["Labels"].items()]
    as_in_0_1_0 += [made["Config"]["Image"], *made["Config"]["Cmd"]]
    sh("forky", f"docker rm -f metax-registry; {shlex.join(as_in_0_1_0)}")
    before = identity("forky", "metax-registry")
    assert (play("build", "--limit=forky").code, identity("forky", "metax-registry")) == (0, before)

    sh("forky", "docker stop metax-registry")
    assert play("build", "--limit=forky").code == 0
    assert inspect("forky", "metax-registry")["HostConfig"]["Binds"] == labelled
