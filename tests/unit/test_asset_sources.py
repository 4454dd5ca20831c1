"""What swift_assets takes as people type it, and the controller's copy, through the hubs' real clients."""

import os

import pytest

from lab.hub import SIGNATURE, Hub, commit_of, serving
from plugins.module_utils._base._errors import Refusal
from plugins.plugin_utils._assets import _sources
from plugins.plugin_utils._assets._cache import Cache
from plugins.plugin_utils._assets._wanted import WantedAssets
from plugins.plugin_utils._core._settings import Variables
from tests.support.transfer import QUERY, SECRET, noise, read, sha256, web, write

FILES = {"config.json": b"{}", "model.safetensors": noise(900_000), "sub dir/词表.txt": b"a", "empty": b""}
QWEN = {"name": "qwen", "modelscope": "Qwen/Qwen3-8B", "revision": "v1.0"}
HUBS = pytest.mark.parametrize("source", ["modelscope", "huggingface"])


def asset(**entry):
    (found,) = Variables.of({"swift_assets": [entry]}).read(WantedAssets).assets
    return found


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with serving(Hub({("model", "lab/tiny", "v1"): dict(FILES)})) as served:
        yield served


def on(hub, source, **more):
    return asset(**{"name": "tiny", source: "lab/tiny", "revision": "v1", "endpoint": hub.address} | more)


def obtain(tmp_path, wanted):
    cache = Cache(tmp_path / "cache")
    return cache.obtain(wanted, 60, print), cache.place_of(wanted)


@pytest.mark.parametrize(
    "typed",
    [
        {"modelscope": " Qwen/Qwen3-8B/ ", "revision": " v1.0", "kind": "Model"},
        {"include": "", "exclude": None, "token": "", "sha256": None},
        {"endpoint": "https://mirror.example/", "token": "t"},
    ],
)
def test_spelling_a_mirror_and_a_token_make_no_other_revision(typed):
    assert asset(**QWEN | typed).revision == asset(**QWEN).revision == "qwen@952066a56ad8"


def test_all_that_decides_the_files_makes_another_revision():
    changes = [
        {},
        {"revision": "v2"},
        {"kind": "dataset"},
        {"include": "*.json"},
        {"exclude": "*.json"},
        {"modelscope": "a/b"},
    ]
    assert len({asset(**QWEN | change).revision for change in changes}) == len(changes)
    assert asset(**QWEN, include="b, ./a").revision == asset(**QWEN, include=["a", "b"]).revision


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"revision": None}, "no revision for the asset qwen"),
        ({"revision": 1.10}, "loses trailing zeros"),
        ({"name": None}, "Entry 1 of swift_assets has no name"),
        ({"name": "Qwen/Qwen3"}, "name of entry 1 of swift_assets cannot be"),
        ({"name": ".metax"}, "cannot be"),
        ({"hugging_face": "a/b"}, "Did you mean huggingface"),
        ({"huggingface": "a/b"}, "has 2 sources"),
        ({"modelscope": None}, "has 0 sources"),
        ({"modelscope": "https://modelscope.cn/models/Qwen/Qwen3-8B"}, "Give OWNER/NAME"),
        ({"sha256": "0" * 64}, "sha256, which does not go with modelscope"),
        ({"kind": "space"}, "Choose one of: model, dataset"),
        ({"modelscope": None, "revision": None, "url": "https://s/a"}, "no sha256 for the asset qwen"),
        ({"modelscope": None, "revision": None, "url": "https://s/", "sha256": "0" * 64}, "names no file"),
        ({"token": "two words"}, "token of the asset qwen has a space"),
    ],
)
def test_a_bad_entry_gets_one_message(change, said):
    with pytest.raises(Refusal, match=said):
        asset(**QWEN | change)


def test_an_address_may_have_a_name_in_chinese():
    found = asset(name="rows", url="https://s/数据.jsonl", sha256="0" * 64)
    assert (found.place, found.file_name) == ("https://s/%E6%95%B0%E6%8D%AE.jsonl", "数据.jsonl")


def test_two_entries_cannot_share_a_name():
    with pytest.raises(Refusal, match="two entries named qwen"):
        Variables.of({"swift_assets": [QWEN, QWEN | {"revision": "v2"}]}).read(WantedAssets)


@HUBS
def test_a_model_is_downloaded_once_and_listed(hub, tmp_path, source):
    wanted = on(hub, source)
    assert Cache(tmp_path / "cache").size_to_fetch(wanted) == 900_003
    record, place = obtain(tmp_path, wanted)
    assert (read(place), record.files["model.safetensors"]) == (FILES, (900_000, sha256(FILES["model.safetensors"])))
    assert record.commit == (commit_of(FILES) if source == "huggingface" else "")
    hub.repositories.clear()
    assert (set(obtain(tmp_path, wanted)[0].files), sum(hub.sent.values())) == (set(FILES), 900_003)


@HUBS
def test_a_dataset_comes_without_the_file_that_swift_would_rename(hub, tmp_path, source):
    rows = {f"data/{number}.jsonl": b"{}" for number in range(205 if source == "modelscope" else 3)}
    hub.repositories["dataset", "lab/tiny", "v1"] = rows | {"dataset_infos.json": b"{}", "raw/a": b"", "README.md": b""}
    assert read(obtain(tmp_path, on(hub, source, kind="dataset", exclude=["raw/", "*.md"]))[1]) == rows


@pytest.mark.parametrize(("source", "left"), [("huggingface", ""), ("modelscope", ".incomplete")])
def test_a_download_goes_on_within_a_file(hub, tmp_path, source, left):
    wanted = on(hub, source)
    write(
        tmp_path / "cache/.partial" / wanted.revision,
        {f"model.safetensors{left}": FILES["model.safetensors"][:600_000]},
    )
    assert (read(obtain(tmp_path, wanted)[1]), hub.sent["model.safetensors"]) == (FILES, 300_000)


@HUBS
@pytest.mark.parametrize("name", ["config.json", "model.safetensors"])
def test_a_file_that_is_not_what_the_hub_lists_is_refused(hub, tmp_path, source, name):
    hub.swapped[name] = FILES[name][::-1]
    with pytest.raises(Refusal, match=f"{name} of the asset tiny does not have the checksum"):
        obtain(tmp_path, on(hub, source))
    assert list((tmp_path / "cache").glob("tiny*")) == []


@HUBS
def test_a_token_lets_in_and_a_wrong_one_is_not_shown(hub, tmp_path, source, capfd):
    hub.token = "hf_right"
    with pytest.raises(Refusal, match=r"cannot be had from lab/tiny.*token") as refusal:
        obtain(tmp_path, on(hub, source, token="hf_wrong"))
    assert read(obtain(tmp_path, on(hub, source, token="hf_right"))[1]) == FILES
    shown = "".join([str(refusal.value), *capfd.readouterr(), repr(on(hub, source, token="hf_right"))])
    stored = b"".join(read(tmp_path).values()).decode(errors="replace")
    assert [word for word in ("hf_wrong", "hf_right", SIGNATURE) if word in shown + stored] == []


@HUBS
@pytest.mark.parametrize(
    ("change", "said"), [({"revision": "v9"}, "cannot be had"), ({"include": "*.gguf"}, "has no file")]
)
def test_a_revision_or_a_pattern_without_files_is_refused(hub, tmp_path, source, change, said):
    with pytest.raises(Refusal, match=said):
        obtain(tmp_path, on(hub, source, **change))


@HUBS
def test_a_hub_cannot_write_outside_the_cache(hub, tmp_path, source):
    hub.repositories["model", "lab/tiny", "v1"]["../../../escaped"] = b"x"
    with pytest.raises(Refusal, match="cannot be called"):
        obtain(tmp_path, on(hub, source))


def test_a_missing_client_is_named(hub, tmp_path, monkeypatch):
    monkeypatch.setitem(_sources.SOURCES, "modelscope", lambda wanted: __import__("not_installed"))
    with pytest.raises(Refusal, match="pip install modelscope_hub"):
        obtain(tmp_path, on(hub, "modelscope"))


def test_a_damaged_or_lost_file_of_the_cache_alone_is_fetched_again(hub, tmp_path):
    wanted, cache = on(hub, "huggingface"), Cache(tmp_path / "cache")
    record, place = obtain(tmp_path, wanted)
    (place / "config.json").write_bytes(b"[]")
    assert (cache.forget_damage(wanted, record), read(obtain(tmp_path, wanted)[1])) == (True, FILES)
    assert (hub.sent["model.safetensors"], hub.sent["config.json"], cache.forget_damage(wanted, record)) == (
        900_000,
        4,
        False,
    )


def test_a_signed_address_is_one_file(tmp_path):
    with web({"my%20rows.jsonl": b"{}"}, QUERY) as (address, _requests):
        entry = {"name": "rows", "url": f"{address}/my%20rows.jsonl?{QUERY}", "sha256": sha256(b"{}").upper()}
        with pytest.raises(Refusal, match="get a fresh one") as refusal:
            obtain(tmp_path, asset(**entry | {"url": entry["url"] + "x"}))
        assert (read(obtain(tmp_path, asset(**entry))[1]), SECRET in str(refusal.value)) == (
            {"my rows.jsonl": b"{}"},
            False,
        )
    assert asset(**entry).revision == asset(**entry | {"url": "https://other/my%20rows.jsonl?fresh"}).revision


def test_a_folder_is_read_where_it_lies_and_again_only_when_it_changes(tmp_path):
    write(tmp_path / "own", {"a": b"1", ".git/HEAD": b"", ".cache/huggingface/x": b""})
    write(tmp_path, {"blob": b"22"})
    (tmp_path / "own/link").symlink_to("../blob")
    wanted, said = asset(name="own", folder=str(tmp_path / "own"), revision=1), []
    cache = Cache(tmp_path / "cache")
    assert [set(cache.obtain(wanted, 60, said.append).files) for _ in range(2)] == [{"a", "link"}] * 2
    (tmp_path / "own/a").write_bytes(b"2")
    os.utime(tmp_path / "own/a", (1, 1))
    assert (cache.obtain(wanted, 60, said.append).files["a"][1], len(said)) == (sha256(b"2"), 2)
    assert not cache.forget_damage(wanted, cache.obtain(wanted, 60, print)._replace(files={"a": (1, "0")}))
    assert (tmp_path / "own/a").exists()
