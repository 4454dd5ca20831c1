"""Large files on their way to a node: checked, resumed, throttled, and with no secret shown."""

import json
import os
import shutil
import socket
import sys
from types import SimpleNamespace

import pytest
from ansible.module_utils.urls import open_url

from plugins.module_utils._base import _values
from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._base._redact import redact
from plugins.module_utils._transfer import _bring, _http, _origins
from plugins.module_utils._transfer._bring import Limits, bring
from plugins.plugin_utils._core._plan import plain
from plugins.plugin_utils._report._command import may_be_shown
from plugins.plugin_utils._transfer import _ssh
from tests.support import plans
from tests.support.modules import run_module
from tests.support.reports import host
from tests.support.transfer import QUERY, SECRET, noise, read, sha256, web, write

FILES = {"weights/part 1.bin": noise(700_000), "配置.json": b"{}", "empty": b""}
BIG = "weights/part 1.bin"


@pytest.fixture
def source(tmp_path):
    return SimpleNamespace(listing=write(tmp_path / "from", FILES), folder=tmp_path / "from", to=tmp_path / "to")


@pytest.fixture(params=["folder", "pipe", "ssh", "web", "web without ranges"])
def origin(request, source, tmp_path):
    if request.param == "folder":
        yield _origins.in_folder(source.folder)
    elif request.param == "pipe":
        with _ssh.origin_on(_ssh.Host("here"), str(source.folder)) as found:
            yield found
    elif request.param == "ssh":
        # The first route is refused, and the second has a login that talks.
        routes = [["sh", "-c", "echo denied >&2; exit 255"], ["sh", "-c", 'echo Welcome; printf 1; eval "$0"']]
        holder, node = (_ssh.Host(name, routes, sys.executable) for name in "ab")
        with _ssh.door_to(holder, str(source.folder), node, 60) as option, socket.socket(socket.AF_UNIX) as connection:
            yield _origins.through_ssh("there", option["door"], connection)
    else:
        paths = {"weights/part%201.bin": FILES[BIG], "%E9%85%8D%E7%BD%AE.json": b"{}"}
        with web(paths, ranges=request.param == "web") as (address, _requests):
            yield _origins.at_address(address, _http.Opener(open_url))


def test_a_folder_arrives_whole_and_loses_what_is_not_listed(source, origin):
    write(source.to, {"stale": b"x"})
    assert bring(source.listing, [origin], source.to, Limits()) == 700_002
    assert read(source.to) == FILES
    os.utime(source.to / BIG, (1, 1))
    assert (bring(source.listing, [origin], source.to, Limits()), (source.to / BIG).stat().st_mtime) == (0, 1)


def test_a_rerun_fetches_only_the_rest(source, origin, request):
    write(source.to, {BIG: FILES[BIG][:500_000]})
    rest = 700_002 if "without ranges" in request.node.name else 200_002
    assert (bring(source.listing, [origin], source.to, Limits()), read(source.to)) == (rest, FILES)


@pytest.mark.parametrize("left", [b"\0" * 1000, b"\0" * 700_000, FILES[BIG] + b"more"], ids=len)
def test_a_wrong_part_from_an_earlier_run_is_replaced(source, origin, left):
    write(source.to, {BIG: left})
    bring(source.listing, [origin], source.to, Limits())
    assert read(source.to) == FILES


@pytest.mark.parametrize(
    ("data", "said"),
    [(b"\0" * 700_000, "is damaged"), (b"short", "size is wrong"), (None, "No such file")],
    ids=["damaged", "short", "missing"],
)
def test_a_bad_file_is_named_and_a_second_origin_makes_up_for_it(source, tmp_path, data, said):
    write(tmp_path / "bad", {name: content for name, content in (FILES | {BIG: data}).items() if content is not None})
    with _ssh.origin_on(_ssh.Host("here"), str(tmp_path / "bad")) as bad:
        with pytest.raises(Refusal, match=f"{BIG} in .*bad on here .*{said}"):
            bring(source.listing, [bad], source.to, Limits())
        assert (source.to / BIG).read_bytes() == b""
        bring(source.listing, [bad, _origins.in_folder(source.folder)], source.to, Limits())
    assert read(source.to) == FILES


@pytest.mark.parametrize("name", ["../outside", "a/../../outside", "{root}/outside"])
def test_no_name_leads_out_of_either_folder(source, tmp_path, name):
    name = name.format(root=tmp_path)
    write(tmp_path, {"outside": b"key", "from/a/b": b""})
    with pytest.raises(Refusal, match="cannot be called"):
        bring({name: (3, sha256(b"key"))}, [_origins.in_folder(source.folder)], source.to, Limits())
    with (
        _ssh.origin_on(_ssh.Host("here"), str(source.folder)) as lent,
        pytest.raises(OSError, match="not in the folder"),
    ):
        lent.open(name, 3, 0)


def test_a_host_that_ssh_cannot_enter_is_named():
    refusing = _ssh.Host("gpu1", [["sh", "-c", "echo Permission denied >&2; exit 255"]])
    with _ssh.door_to(_ssh.Host("here"), "/", refusing, 60) as option:
        assert option == {"no_door": "No pipe could be laid to gpu1 (Permission denied)"}


def test_the_first_route_has_no_compression_and_no_shared_connection():
    words = [b"sshpass", b"-d7", b"ssh", b"-vvv", b"-C", b"-o", b"ControlPath=/cp"]
    connection = SimpleNamespace(
        _build_command=lambda *given: words, get_option={"ssh_executable": "ssh", "host": "h"}.get
    )
    own, shared = _ssh.routes_of(connection)
    assert (own.index("-oControlPath=none") < own.index("ControlPath=/cp"), own[0], own[-1]) == (True, "ssh", "h")
    assert shared == ["ssh", "-T", "-oBatchMode=yes", "-o", "ControlPath=/cp", "h"]


def test_the_room_for_a_checkpoint_is_kept_before_and_during_a_transfer(source, monkeypatch):
    origins, frees = [_origins.in_folder(source.folder)], iter([5_700_000, 19_000_000, 4_200_000])
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=next(frees)))
    monkeypatch.setattr(_bring, "STRIDE", _bring.BLOCK)
    with pytest.raises(Refusal, match=r"has 5 MiB free; 684K is still to come, and 5\.0M must stay free"):
        bring(source.listing, origins, source.to, Limits(5 * 2**20))
    assert read(source.to) == {}
    with pytest.raises(Refusal, match="has 4 MiB free"):
        bring(source.listing, origins, source.to, Limits(5 * 2**20))
    assert len(read(source.to)[BIG]) == _bring.BLOCK


def test_a_rate_spreads_the_transfer(source, monkeypatch):
    slept = []
    monkeypatch.setattr(_bring, "time", SimpleNamespace(monotonic=lambda: sum(slept), sleep=slept.append))
    bring(source.listing, [_origins.in_folder(source.folder)], source.to, Limits(rate=100_000))
    assert (round(sum(slept), 1), max(slept) < 3) == (7.0, True)


def test_a_signed_download_sends_the_query_and_no_login(tmp_path):
    with web({"a.run": FILES[BIG]}, QUERY) as (address, requests):
        login = [{"host": "127.0.0.1", "username": "u", "password": "p"}]
        (tmp_path / f".{sha256(FILES[BIG])[:12]}.partial").write_bytes(FILES[BIG][:100])
        opener = _http.Opener(open_url, login, query=QUERY)
        _http.download_checked(f"{address}/a.run", tmp_path / "a.run", sha256(FILES[BIG]), opener)
    assert (read(tmp_path), requests[-1], SECRET in repr(opener)) == (
        {"a.run": FILES[BIG]},
        ("a.run", 100, None),
        False,
    )


@pytest.mark.parametrize(
    ("query", "data", "said"), [(f"{QUERY}x", b"a", "get a fresh one"), (QUERY, b"b", "has the checksum")]
)
def test_a_signed_download_that_fails_says_why_and_hides_the_query(tmp_path, query, data, said):
    with web({"a.run": data}, QUERY) as (address, _requests):
        files = [{"src": f"{address}/a.run", "name": "a.run", "sha256": sha256(b"a")}]
        done = run_module("metax_download", files=files, queries={"a.run": query}, to=str(tmp_path))
    assert (said in done["msg"], SECRET in json.dumps(done), read(tmp_path)) == (True, False, {})


@pytest.mark.parametrize(
    "variables",
    [
        {"metax_driver_files": [{"src": f"https://s/metax-driver-3.8.0.10-x.run?{QUERY}", "sha256": "0" * 64}]},
        {"swift_image_archive_url": f" https://s/images/?{QUERY}\n"},
        {"swift_image_archive_url": f"https://s/swift.tar.gz?{QUERY}#sha256={'A' * 64}"},
        {"swift_assets": [{"name": "a", "url": f"https://s/a.jsonl?{QUERY}", "sha256": "0" * 64}]},
    ],
    ids=lambda variables: str(variables)[:60],
)
def test_no_plan_and_no_next_command_holds_a_signature(variables):
    bare = host(driver=dict.fromkeys(("installed", "loaded", "release")))
    bare["images"] = dict.fromkeys(plans.probes("swift_image", **variables)["images"]["references"])
    bare["assets"] = {"held": {}, "links": {"a": None}, "writable": True, "enrolled": True, "shared": False}
    roles = ("metax_driver", "swift_image", "swift_assets")
    text = json.dumps([plain(plans.plan(role, bare, **variables).arguments) for role in roles])
    assert ("https://s/" in text or "swift_assets" in variables, SECRET in text) == (True, False)
    assert not may_be_shown(*next(iter(variables.items())))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("swift_image_pypi_url", f"https://s/simple?{QUERY}"),
        ("swift_image_archive_url", f"https://s/a b?{QUERY}"),
        ("swift_image_archive_url", f"https://s/a?{QUERY}\n&more=1"),
        ("swift_image_archive_url", f"https://s/swift.tar.gz?{QUERY}"),
        ("swift_image_archive_url", f"https://s/a?x=1#{QUERY}"),
        ("metax_driver_files", [{"src": f"https://s/driver.zip?{QUERY}", "sha256": "0" * 64}]),
        ("metax_driver_files", [{"src": f"s.example/metax-driver-3.8.0.10.run?{QUERY}", "sha256": "0" * 64}]),
        ("swift_assets", [{"name": "a", "url": f"s.example/a?{QUERY}", "sha256": "0" * 64}]),
        ("swift_assets", [{"name": "a", "folder": f"https://s/a?{QUERY}", "revision": "1"}]),
        ("swift_assets", [{"name": "a", "huggingface": f"s.example/a?{QUERY}", "revision": "1"}]),
    ],
)
def test_a_refused_address_is_not_shown_with_its_query(name, value):
    with pytest.raises(Refusal, match=f"{name}|the asset a") as refusal:
        plans.settings("settings", **{name: value})
    assert SECRET not in str(refusal.value)


@pytest.mark.parametrize("query", [QUERY, f"X-Amz-Date=1&X-Amz-Signature={SECRET}", f"sv=1&sig={SECRET}&se=2"])
def test_a_log_loses_the_query_of_a_signed_address(query):
    assert redact(f'GET "https://s/a?{query}" failed; see https://s/?page=2', []) == (
        'GET "https://s/a?[removed]" failed; see https://s/?page=2'
    )


@pytest.mark.parametrize(("count", "text"), [(0, "0B"), (1023, "1023B"), (1536, "1.5K"), (150 << 30, "150G")])
def test_sizes_are_shown_roughly(count, text):
    assert _values.rough_size(count) == text
