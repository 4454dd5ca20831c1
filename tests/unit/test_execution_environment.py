"""What ansible-builder makes of the example's definition. Building the image would need Red Hat's registry."""

import shutil

import yaml

from tests.support import installed
from tests.support.fleet import PROGRAMS, ROOT
from tests.support.pythons import call


def test_the_build_context_has_this_version_of_the_collection_and_the_collection_names_what_it_needs(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    home = installed.install(lambda _scratch: installed.tarball(tmp_path / "dist"), tmp_path)
    call(PROGRAMS / "ansible-builder", "create", "-f", "examples/execution-environment.yml", cwd=tmp_path)
    build = tmp_path / "context/_build"
    (wanted,) = yaml.safe_load((build / "requirements.yml").read_text())["collections"]
    assert (build / wanted["name"]).is_file()
    needs = yaml.safe_load(call(PROGRAMS / "ansible-builder", "introspect", home, text=True).partition("---")[2])
    assert {"jmespath", "openssh-clients"} <= {line.split()[0] for line in needs["python"] + needs["system"]}
