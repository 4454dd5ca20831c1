import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from plugins.module_utils._agent import _tick
from plugins.plugin_utils._core._settings import ROOT
from plugins.plugin_utils._core._spelling import misspellings
from plugins.plugin_utils._report import _prometheus
from scripts.variables import defaults, files, table

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("roles/*/README.md")])
METRICS = {*_tick.HELP, *_prometheus.HELP}
ROLES = sorted(path.name for path in ROOT.glob("roles/*"))


def title(path):
    return str(path.relative_to(ROOT))


def test_the_written_files_are_what_the_specs_say():
    assert [title(path) for path, text in files().items() if path.read_text() != text] == [], "run make docs"


def test_a_table_shows_each_choice_in_one_spelling():
    choices = ["fast", "no", "4.4", "", None, "Fast", "FAST", "yes", "false", 4.4]
    assert (
        "Mode. Choices: `fast`, `no`, `4.4`. |" in list(table({"x": {"description": "Mode.", "choices": choices}}))[-1]
    )


@pytest.mark.parametrize("value", ["4.4", "no", "a: b", "it's", "", ["--", "a,b"], {"on": True}, 0.8, None])
def test_a_written_default_reads_back_the_same(value):
    assert yaml.safe_load("\n".join(defaults("role", {"x": {"default": value}}))) == {"x": value}


@pytest.mark.parametrize("role", ROLES)
def test_a_readme_shows_its_role_alone_and_links_to_the_docs(role):
    text = (ROOT / "roles" / role / "README.md").read_text()
    (example,) = yaml.safe_load(re.search(r"```yaml\n(.*?)```", text, re.DOTALL)[1])
    assert (example["roles"], "](../../docs/" in text) == ([f"gpufleet.metax.{role}"], True)


@pytest.mark.parametrize("page", PAGES, ids=title)
def test_a_page_names_only_real_variables_and_files(page):
    text = page.read_text()
    others = {"metax_gpu", "metax_builder", *(path.stem for path in ROOT.glob("plugins/modules/*.py"))}
    others |= {*ROLES, *(f"{role}_result" for role in ROLES)}
    names = set(re.findall(r"\b(?:metax|docker_host|swift)_[a-z_]*[a-z]\b(?![*{])", text)) - others
    assert list(misspellings(names - METRICS)) == []
    assert [link for link in re.findall(r"\]\((?!http)([^)#]+)", text) if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(("kind", "pattern"), [("module", "plugins/modules/*.py"), ("role", "roles/*"), ("filter", "")])
def test_ansible_doc_shows_each(kind, pattern):
    filters = re.findall(r'"(\w+)": \1\b', "".join(path.read_text() for path in ROOT.glob("plugins/filter/*.py")))
    names = [f"gpufleet.metax.{name}" for name in ([path.stem for path in ROOT.glob(pattern)] if pattern else filters)]
    command = [Path(sys.executable).with_name("ansible-doc"), "--json", "-t", kind, *names]
    done = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, timeout=120, check=True)
    assert names
    assert sorted(json.loads(done.stdout)) == sorted(names)


def test_contributing_names_only_files_that_exist():
    named = re.findall(r"`((?:plugins|roles|lab|tests|docs)/[\w./]+)`", (ROOT / "CONTRIBUTING.md").read_text())
    assert len(named) > 10
    assert [path for path in named if not (ROOT / path).exists()] == []
