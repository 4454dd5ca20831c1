"""The collection as others get it: installed outside the checkout, under the oldest or the newest ansible-core."""

import shutil
import sysconfig
from pathlib import Path

from lab import CACHE
from tests.support.fleet import PROGRAMS, ROOT
from tests.support.pythons import call, python

CONTROLLERS = {"oldest": "ansible-core==2.17.*", "newest": "ansible-core==2.21.*"}


def controller(name):
    """The programs of that ansible-core. They find community.docker, but this collection only where they are told."""
    folder = CACHE / f"controller-{name}"
    call(python("3.12") / "bin/python", "-m", "venv", folder)
    call(folder / "bin/pip", "install", "--quiet", "jmespath", CONTROLLERS[name])
    collections = folder / "collections/ansible_collections"
    collections.mkdir(parents=True, exist_ok=True)
    (collections / "community").unlink(missing_ok=True)
    (collections / "community").symlink_to(Path(sysconfig.get_path("purelib")) / "ansible_collections/community")
    next(folder.glob("lib/*/site-packages")).joinpath("collections.pth").write_text(str(collections.parent))
    return folder / "bin"


def _galaxy(*words, cwd):
    call(PROGRAMS / "ansible-galaxy", "collection", *words, cwd=cwd, timeout=300)


def tarball(scratch):
    _galaxy("build", "--output-path", scratch, cwd=ROOT)
    return next(scratch.glob("*.tar.gz"))


def git(scratch):
    """A repository of the tree as it is, committed or not."""
    clone = scratch / "clone"
    shutil.copytree(ROOT, clone, symlinks=True, ignore=shutil.ignore_patterns(".venv", ".git", ".*_cache", ".ansible"))
    for words in ("init -q", "add .", "-c user.name=lab -c user.email=lab@lab commit -qm all"):
        call("git", *words.split(), cwd=clone, timeout=300)
    return f"git+file://{clone}"


def install(source, scratch):
    """Returns a folder that has the collection and no ansible.cfg. `source` is `tarball` or `git`."""
    home = scratch / "home"
    _galaxy("install", "--no-deps", "--force", "-p", home, source(scratch), cwd=scratch)
    return home
