"""Preflight tries each address that site.yml would need, and no other."""

import socket

import pytest
from ansible.module_utils.urls import open_url

from plugins.module_utils._docker import _engine
from plugins.module_utils._offline._reach import Target, Trial, split_reference
from plugins.module_utils._transfer._http import Opener
from plugins.plugin_utils._core._run import Run
from plugins.plugin_utils._image._delivery import orders
from tests.support import plans
from tests.support.reports import converged
from tests.support.transfer import QUERY, SECRET, web

BUILDER = {"swift_image_builder": "b", "swift_image_registry": "r.example:5000"}


class Absent(dict):
    def __missing__(self, reference):
        return None


def tried(run=None, node=None, **variables):
    node = node or converged() | {"images": Absent()}
    trials = plans.plan("preflight", node, run, **variables).arguments["trials"]
    return [target for trial in trials for target in trial["arguments"]["targets"]]


def test_a_converged_node_needs_no_address():
    assert tried(node=converged()) == []


def test_a_build_needs_its_base_image_its_sources_and_its_indexes():
    fast = {target.variable for target in tried(swift_image_apt_sources=["deb http://m/ubuntu jammy main"])}
    assert fast == {
        *("swift_image_base_registry", "swift_image_github_url", "swift_image_apt_sources"),
        "swift_image_vendor_pypi_url or metax_repository_url",
    }
    full = {target.variable for target in tried(swift_image_mode="full")}
    assert full - fast == {"metax_repository_url", "swift_image_cu_bridge_url", "swift_image_pypi_url"}


@pytest.mark.parametrize(("hosts", "exists"), [(("node", "b"), False), (("node",), True)])
def test_an_image_must_be_published_already_only_if_the_builder_is_not_in_the_run(hosts, exists):
    (target,) = tried(Run(play_hosts=hosts), **BUILDER)
    assert (target.kind, target.place[:21], target.exists) == ("image", "r.example:5000/swift:", exists)


def test_a_builder_is_tried_for_each_image_of_the_fleet():
    run = Run("b", play_hosts=("b",), order={"has_gpus": False, "orders": orders([{}, {"swift_image_mode": "full"}])})
    images = [target.place for target in tried(run, **BUILDER) if target.kind == "image"]
    assert (len(images), sum("ubi" in image for image in images)) == (4, 1)


def test_with_a_bundle_nothing_is_tried():
    node = converged() | {"images": Absent()}
    node["driver"] |= dict.fromkeys(("installed", "loaded", "release"))
    assert tried(node=node)
    assert plans.plan("preflight", node, metax_offline_bundle="/b").arguments["trials"] == []


@pytest.mark.parametrize(
    ("reference", "parts"),
    [
        ("registry:2", ("registry-1.docker.io", "library/registry", "2")),
        ("r.example:5000/a/b", ("r.example:5000", "a/b", "latest")),
        ("r.example/a:1@sha256:0", ("r.example", "a", "sha256:0")),
    ],
)
def test_a_reference_is_split_as_docker_splits_it(reference, parts):
    assert split_reference(reference) == parts


@pytest.fixture
def trial(monkeypatch):
    monkeypatch.setattr(_engine, "is_present", lambda: False)
    return Trial(Opener(open_url), {"right": QUERY, "wrong": f"{QUERY}x"}, {}, {})


def test_an_address_an_image_and_a_folder_must_be_there_unless_this_run_would_make_them(trial, tmp_path):
    with web({"file": b"", "v2/a/manifests/1": b"{}"}) as (address, _requests):
        registry = address.removeprefix("http://")
        for kind, there, missing in [
            ("address", f"{address}/file", f"{address}/other"),
            ("image", f"{registry}/a:1", f"{registry}/a:2"),
            ("folder", str(tmp_path), f"{tmp_path}/other"),
        ]:
            assert [trial.obstacle(Target(kind, *more)) for more in [(there, "v"), (missing, "v", False)]] == [None] * 2
            assert trial.obstacle(Target(kind, missing, "v")).startswith(f"{missing} cannot be reached from this node")


def test_an_images_size_is_that_of_its_layers(trial):
    files = {
        "v2/a/manifests/1": b'{"manifests": [{"digest": "d"}]}',
        "v2/a/manifests/d": b'{"layers": [{"size": 5}, {"size": 7}]}',
    }
    with web(files) as (address, _requests):
        assert [trial.size(f"{address[7:]}/a:{tag}") for tag in "12"] == [12, 0]


def test_a_closed_port_is_an_obstacle_except_on_a_builder_whose_registry_is_to_come(trial):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = "{}:{}".format(*closed.getsockname())
        assert "refused). Check v." in trial.obstacle(Target("address", f"http://{place}/", "v", exists=False))
        assert "refused" in trial.obstacle(Target("image", f"{place}/a:1", "v", exists=False))
        assert trial.obstacle(Target("builder", place, "v")) is None


def test_a_signed_address_is_tried_with_its_query_and_shown_without(trial):
    with web({"file": b""}, QUERY) as (address, _requests):
        right, wrong = (
            trial.obstacle(Target("address", f"{address}/file", "v", signature=name)) for name in trial.queries
        )
    assert (right, "Forbidden" in wrong, SECRET in wrong) == (None, True, False)


@pytest.mark.parametrize("stated", [None, "my-headers"])
@pytest.mark.parametrize("on_offer", [True, False])
def test_missing_headers_are_one_obstacle(stated, on_offer):
    bare = {"installed": False, "loaded": False, "headers": False, "release": None}
    node = converged(driver=bare, readiness={"headers_on_offer": on_offer})
    planned = plans.plan("preflight", node, metax_driver_headers_package=stated).arguments
    (work,) = planned["trials"][0]["arguments"]["installations"]
    headers = [stated or f"linux-headers-{node['system']['kernel']}"] * on_offer
    assert [item["name"] for item in work["packages"]] == [*headers, "dkms", "gcc", "make", "metax-driver"]
    assert sum("headers" in text for text in planned["obstacles"]) == (not on_offer)
