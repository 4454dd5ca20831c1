import io
import json
import os
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from plugins.module_utils._base import _room
from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._docker import _images
from plugins.module_utils._image import _archives, _registry
from plugins.plugin_utils._core._run import Run
from plugins.plugin_utils._core._settings import Variables
from plugins.plugin_utils._image import _delivery
from tests.support import plans


def settings(**variables):
    return {f"swift_image_{name}": value for name, value in variables.items()}


@pytest.mark.parametrize(
    ("variables", "source"),
    [
        ({}, "build"),
        ({"builder": "node", "registry": "r:1"}, "build"),
        ({"builder": "other", "registry": "r:1", "archive_folder": "/a"}, "registry"),
        ({"registry": "r:1", "archive_url": "http://a"}, "archive"),
        ({"registry": "r:1", "ref": "mine:1"}, "ref"),
    ],
)
def test_the_source(variables, source):
    assert _delivery.source(Variables.of(settings(**variables))) == source


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"builder": "other"}, "no way for it to reach the nodes"),
        ({"source": "archive"}, "has no address"),
        ({"serve_registry": True, "registry": "r:1"}, "needs an address and a password"),
        ({"credentials": [{"host": "r", "username": "u", "password": "s3cret words"}]}, "The password for r"),
        ({"ca_file": __file__}, "not a PEM file"),
    ],
)
def test_a_way_that_cannot_work_is_refused_early(variables, cause):
    with pytest.raises(Refusal, match=cause) as refusal:
        plans.settings("swift_image", **settings(**variables))
    assert "s3cret" not in str(refusal.value)


def test_a_builder_gets_one_order_for_each_image():
    nodes = [{}, {"swift_image_line": "v4.4"}, {"swift_image_mode": "full"}, {"swift_image_ref": "mine"}]
    assert [order["swift_image_mode"] for order in _delivery.orders(nodes)] == [None, "full"]


@pytest.mark.parametrize(("own", "taken"), [(None, "theirs:1"), ("own:1", "own:1")])
def test_a_builder_takes_the_recipe_from_its_order_and_a_registry_only_if_it_has_none(own, taken):
    (order,) = _delivery.orders([settings(mode="full", registry="theirs:1", revision=2)])
    chosen = plans.settings("swift_image", Run(order=order), **settings(mode="fast", ref="mine", registry=own))
    assert (chosen.image.reference, chosen.delivery.registry) == (order["reference"], taken)


@pytest.mark.parametrize(("fingerprint", "step"), [("built", "adopt"), ("other", "fetch")])
def test_a_pulled_image_is_taken_only_with_the_builders_layers(fingerprint, step):
    chosen = settings(registry="r:1")
    wanted, alias, remote = plans.probes("swift_image", **chosen)["images"]["references"]
    images = {wanted: None, alias: None, remote: {"recipe": wanted[-12:], "fingerprint": fingerprint}}
    plan = plans.plan("swift_image", {"images": images}, Run(built={wanted: "built"}.get), **chosen)
    assert {"adopt", "fetch"} & set(plan.arguments) == {step}


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_download_that_breaks_is_completed(tmp_path, honours_ranges):
    data, starts = bytes(range(200)), []

    def open_from(address, start):
        starts.append(start)
        response = io.BytesIO(data[:80] if len(starts) == 1 else data[start * honours_ranges :])
        response.status = 206 if start and honours_ranges else 200
        return response

    _archives.download("http://lab", tmp_path / "archive", len(data), open_from)
    assert ((tmp_path / "archive").read_bytes(), starts) == (data, [0, 80])


def test_needs_on_one_disk_add_up(tmp_path):
    need = (str(tmp_path / "not-yet-there"), int(_room.free_bytes(tmp_path) * 0.7))
    _images.require_room([need], 0)
    with pytest.raises(Refusal, match=r"is still to come\. Make room there\. .* swift_image_space_needed"):
        _images.require_room([need, need], 0)
    with pytest.raises(Refusal, match="must stay free"):
        _images.require_room([need], need[1])


@pytest.fixture
def squashed():
    """A folder that is somebody else's. Root becomes nobody, as it does on an NFS export."""
    user = os.geteuid()
    with tempfile.TemporaryDirectory() as folder:

        def with_mode(mode):
            Path(folder).chmod(mode)
            os.seteuid(user or 65534)
            return folder

        yield with_mode
        os.seteuid(user)


def serving_a_description(address, start):
    return io.BytesIO(json.dumps({"format": 1, "sha256": "0", "bytes": 1, "fingerprint": "0"}).encode())


@pytest.mark.parametrize("mode", [0o555, 0o000], ids=["unwritable", "unreadable"])
@pytest.mark.parametrize("below", ["", "/images"])
def test_a_folder_that_root_cannot_write_is_named(squashed, monkeypatch, mode, below):
    monkeypatch.setattr(_images, "describe", lambda reference: {"fingerprint": "0", "bytes": 1})
    monkeypatch.setattr(_images, "folders", lambda: ["/"])
    folder, room = squashed(mode) + below, _images.Room(1, 0)
    with pytest.raises(Refusal, match=f"{folder} cannot be used.*root_squash.*swift_image_archive_folder"):
        _archives.export("swift:1", folder, room, 5)
    with pytest.raises(Refusal, match=f"{folder} cannot be used.*root_squash.*swift_image_download_folder"):
        _archives.load("swift:1", "http://lab", room, 5, folder, serving_a_description)


def test_an_archive_folder_that_root_cannot_read_is_named(squashed):
    folder = squashed(0o000)
    with pytest.raises(Refusal, match=f"{folder} cannot be used.*root_squash.*swift_image_archive_folder"):
        _archives.load("swift:1", f"file://{folder}", _images.Room(1, 0), 5, "/", serving_a_description)


@pytest.mark.parametrize(
    ("status", "option", "wanted"),
    [("running", "", False), ("running", ":z", True), ("restarting", "", True), ("exited", "", True)],
)
def test_only_a_registry_that_runs_without_selinux_labels_goes_on_without(status, option, wanted):
    inspected = {"State": {"Status": status}, "HostConfig": {"Binds": [f"/srv/registry:/data{option}"]}}
    assert _registry.wants_relabelling(SimpleNamespace(inspected=inspected)) == wanted
