"""Adding a repository and packages beside what a site already has, with apt's answers played back."""

import time
from pathlib import Path

import pytest

from plugins.module_utils._base import _state
from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._base._process import Completed
from plugins.module_utils._packages import _apt_sources, _package_managers
from plugins.module_utils._packages._package_managers import Apt
from plugins.module_utils._packages._packages import Package, Repository, ensure

URL = "https://mirror.invalid/linux/debian"
LINE = f"deb [arch=amd64 signed-by=/keys/theirs.gpg] {URL} trixie stable"
STANZA = f"Types: deb deb-src\nURIs: {URL}\nSuites: bookworm\n trixie\n# A remark\nComponents: stable\n"
LOCKED = Completed(100, stderr="E: Could not get lock /var/lib/apt/lists/lock. It is held by process 7 (apt-get)")


class Node:
    def __init__(self, folder):
        self.parts, self.updates, self.offers, self.installs = folder / "sources.list.d", [], {}, []
        self.parts.mkdir()
        self.ours = self.parts / "gpufleet-docker.list"

    def run(self, argv, *_rest, **_more):
        if "update" in argv:
            return self.updates.pop(0) if self.updates else Completed(0)
        if "madison" in argv:
            return Completed(0, "".join(f"{argv[-1]} | {version} | x\n" for version in self.offers.get(argv[-1], [])))
        names = argv[argv.index("--") + 1 :]
        self.installs += [] if "--simulate" in argv else names
        return Completed(0, "".join(f"Inst {name} (1)\n" for name in names))

    def add(self, *packages, sources=(), seconds=5):
        content = f"deb [signed-by=/keys/ours.gpg] {URL} trixie stable\n"
        repository = Repository("docker", URL, "the_url", content, str(self.ours), None, None)
        return ensure(Apt(seconds, seconds, sources=sources), repository, list(packages), [], bytes)


@pytest.fixture
def node(tmp_path, monkeypatch):
    node = Node(tmp_path)
    monkeypatch.setattr(_state, "STATE_DIR", tmp_path / "state")
    monkeypatch.setattr(_apt_sources, "FOLDER", tmp_path)
    monkeypatch.setattr(_package_managers, "run", node.run)
    monkeypatch.setattr(_package_managers, "LOCK_PAUSE_SECONDS", 0.01)
    return node


@pytest.mark.parametrize(
    ("name", "text", "is_the_same"),
    [
        ("a.list", LINE, True),
        ("../sources.list", f"\ufeffdeb\t[ trusted=yes ]  {URL}/ trixie stable test # ours\r\n", True),
        ("a.list", LINE.replace("https://", "http://me:secret@"), True),
        ("a.sources", f"Types: deb\nURIs: http://other.invalid\nSuites: x\n\n{STANZA}".replace("\n", "\r\n"), True),
        ("a.sources", STANZA.lower(), True),
        ("a.sources", f"{STANZA}Enabled: no\n", False),
        ("a.list", f"# {LINE}", False),
        ("a.list", LINE.replace("trixie", "bookworm"), False),
        ("a.list.bak", LINE, False),
    ],
)
def test_a_repository_is_never_named_twice(node, name, text, is_the_same):
    (node.parts / name).write_bytes(text.encode())
    node.add()
    assert node.ours.exists() is not is_the_same


def test_our_file_makes_way_for_the_sites_and_is_forgotten(node):
    node.add()
    (node.parts / "a.list").write_text(LINE)
    assert (node.add()["changed"], node.ours.exists(), _state.load("repositories")) == (True, False, {})


@pytest.mark.parametrize(
    ("text", "sources", "updates"),
    [
        (LINE.replace("deb ", "deb-src "), [], []),
        (LINE.replace("stable", "test"), [], []),
        (LINE, ["deb http://other.invalid stable main"], []),
        (LINE, [], [Completed(100, stderr="W: GPG error: NO_PUBKEY")]),
    ],
)
def test_an_entry_that_cannot_serve_is_named(node, text, sources, updates):
    (node.parts / "theirs.list").write_text(text)
    node.updates = updates
    with pytest.raises(Refusal, match=r"theirs\.list already names"):
        node.add(sources=sources)
    assert [Path(path).name for path in node.parts.iterdir()] == ["theirs.list"]


def test_an_entry_in_the_sites_lines_is_used(node):
    (node.parts / "theirs.list").write_text(LINE)
    assert node.add(sources=[LINE])["changed"] is False


def test_a_lock_on_the_lists_is_waited_for_but_not_for_ever(node):
    node.updates = [LOCKED] * 10_000
    began = time.monotonic()
    with pytest.raises(Refusal, match=r"keeps apt locked.*process 7"):
        node.add(seconds=0.1)
    assert time.monotonic() - began < 5
    node.updates = [LOCKED] * 3
    assert node.add()["changed"]


def test_an_engine_that_is_too_old_is_not_installed(node):
    node.offers = {"docker.io": ["2:18.09.1-7", "18.06.0-1"]}
    with pytest.raises(Refusal, match=r"18\.09\.1-7, which is older than 20\.10\.10"):
        node.add(Package("docker.io", None, "", False, minimum="20.10.10"))
    assert node.installs == []


def test_an_optional_package_is_installed_only_if_it_is_on_offer(node):
    node.offers = {"there": ["1"]}
    node.add(*(Package(name, None, "", False, optional=True) for name in ("there", "missing")))
    assert node.installs == ["there"]
