"""Where an asset comes from. Each source lists its files, and fetches one of them on the controller."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

from ansible.module_utils.urls import open_url

from ...module_utils._base._errors import Refusal
from ...module_utils._base._redact import redact
from ...module_utils._transfer import _http, _listing
from ._wanted import Asset

CLIENTS = {"huggingface": "huggingface_hub", "modelscope": "modelscope_hub"}


class Offered(NamedTuple):
    size: int
    # The SHA-256, or for a small file on Hugging Face its ID in git.
    checksum: str


class Source(Protocol):
    # What the revision has led to, once the files are listed.
    commit: str

    def files(self) -> dict[str, Offered]: ...

    def fetch(self, name: str, offered: Offered, folder: Path) -> None:
        """Goes on from what an earlier call has left in the folder."""


class HuggingFace:
    def __init__(self, asset: Asset) -> None:
        import huggingface_hub
        from huggingface_hub import utils

        utils.disable_progress_bars()
        self.asset, self.commit = asset, ""
        self.api = huggingface_hub.HfApi(asset.endpoint, asset.secret or None)

    def files(self) -> dict[str, Offered]:
        from huggingface_hub import RepoFile

        asset = self.asset
        self.commit = str(self.api.repo_info(asset.place, revision=asset.pin, repo_type=asset.kind, timeout=60).sha)
        tree = self.api.list_repo_tree(asset.place, recursive=True, revision=self.commit, repo_type=asset.kind)
        files = [item for item in tree if isinstance(item, RepoFile)]
        return {item.path: Offered(item.size, item.lfs.sha256 if item.lfs else item.blob_id) for item in files}

    def fetch(self, name: str, offered: Offered, folder: Path) -> None:
        """hf_hub_download would start a file afresh after a kill, so it gets only those too large for plain HTTP."""
        from huggingface_hub import constants, file_download, hf_hub_url, utils

        place, kind = self.asset.place, self.asset.kind
        if offered.size > constants.MAX_HTTP_DOWNLOAD_SIZE:
            self.api.hf_hub_download(place, name, repo_type=kind, revision=self.commit, local_dir=folder)
            return
        address = hf_hub_url(place, name, repo_type=kind, revision=self.commit, endpoint=self.api.endpoint)
        headers = utils.build_hf_headers(token=self.api.token)
        with (folder / name).open("ab") as file:
            file_download.http_get(address, file, resume_size=file.tell(), headers=headers, expected_size=offered.size)


class ModelScope:
    def __init__(self, asset: Asset) -> None:
        from modelscope_hub import HubApi

        self.asset, self.commit = asset, ""
        self.api = HubApi(endpoint=asset.endpoint, token=asset.secret or None)

    def files(self) -> dict[str, Offered]:
        listed = self.api.list_repo_files(self.asset.place, self.asset.kind, revision=self.asset.pin)
        return {item.path: Offered(item.size, item.sha256 or "") for item in listed if not item.is_dir}

    def fetch(self, name: str, offered: Offered, folder: Path) -> None:
        asset = self.asset
        self.api.download_file(
            asset.place, asset.kind, name, revision=asset.pin, local_dir=folder, cache_dir=folder / ".cache"
        )


class Address:
    def __init__(self, asset: Asset) -> None:
        self.asset, self.commit, self.opener = asset, "", _http.Opener(open_url, query=asset.secret)

    def files(self) -> dict[str, Offered]:
        return {self.asset.file_name: Offered(_http.size_at(self.asset.place, self.opener), self.asset.pin)}

    def fetch(self, name: str, offered: Offered, folder: Path) -> None:
        _http.download(self.asset.place, folder / name, offered.size, self.opener)


SOURCES: dict[str, Callable[[Asset], Source]] = {"huggingface": HuggingFace, "modelscope": ModelScope, "url": Address}


def files_in_folder(asset: Asset) -> dict[str, Path]:
    folder = Path(asset.place)
    if not folder.is_dir():
        cause = f"The folder of the asset {asset.name}, {folder}, is not on the controller"
        raise Refusal(cause, "Correct it. A folder that only the nodes have is a volume.")
    return {name: folder / name for name in asset.chosen(_listing.names_in(folder))}


@contextmanager
def opened(asset: Asset) -> Iterator[Source]:
    """Whatever a client raises becomes one message without the secret. Its own log could show a signed redirect."""
    client = CLIENTS.get(asset.source, "")
    before = logging.root.manager.disable
    logging.disable()
    try:
        yield SOURCES[asset.source](asset)
    except ImportError:
        cause = f"The asset {asset.name} needs the Python package {client} on the controller"
        raise Refusal(cause, f"Install it beside Ansible, with 'pip install {client}'.") from None
    except Refusal:
        raise
    except Exception as error:
        said = redact(" ".join(str(error).split()), filter(None, [asset.secret]))[:300] or type(error).__name__
        remedy = "Check its name, kind, revision, endpoint and token; a rerun goes on where this stopped."
        raise Refusal(f"The asset {asset.name} cannot be had from {asset.place} ({said})", remedy) from None
    finally:
        logging.disable(before)
