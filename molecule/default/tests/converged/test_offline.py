"""The quick part of the scenarios offline and assets."""

from tests.support.fleet import play, sh
from tests.support.transfer import write


def test_an_image_and_an_asset_come_from_a_bundle_unless_it_is_damaged(converged, tmp_path):
    write(tmp_path / "rows", {"train.jsonl": b"{}"})
    variables = {
        "metax_offline_bundle": str(tmp_path / "bundle"),
        "swift_assets": [{"name": "rows", "folder": str(tmp_path / "rows"), "revision": 1}],
        "swift_assets_folder": "/srv/swift/cache/assets",
        "swift_assets_cache_folder": str(tmp_path / "cache"),
        "swift_image_ref": "{{ lab_registry }}/lab/ballast:1",
    }
    assert play("bundle", "--limit=gpu1", **variables).states == {"gpu1": "ok"}
    (tmp_path / "rows/train.jsonl").unlink()
    assert [play(name, "--limit=gpu2", **variables).states for name in ("assets", "stage")] == [{"gpu2": "ok"}] * 2
    assert sh("gpu2", "cat /srv/swift/cache/assets/rows/train.jsonl") == "{}"
    next(tmp_path.glob("bundle/assets/*/train.jsonl")).write_bytes(b"[]")
    assert "train.jsonl is damaged. Nothing was changed" in play("site", "--limit=gpu1", **variables).rows["gpu1"].text
