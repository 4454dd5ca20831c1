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
from tests.support.manual import DOCS, blocks, opening_command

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


@pytest.mark.parametrize(
    ("kind", "pattern"),
    [("module", "plugins/modules/*.py"), ("callback", "plugins/callback/*.py"), ("role", "roles/*"), ("filter", "")],
)
def test_ansible_doc_shows_each(kind, pattern):
    filters = re.findall(r'"(\w+)": \1\b', "".join(path.read_text() for path in ROOT.glob("plugins/filter/*.py")))
    names = [f"gpufleet.metax.{name}" for name in ([path.stem for path in ROOT.glob(pattern)] if pattern else filters)]
    command = [Path(sys.executable).with_name("ansible-doc"), "--json", "-t", kind, *names]
    done = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, timeout=120, check=True)
    assert names
    assert sorted(json.loads(done.stdout)) == sorted(names)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=title)
def test_a_link_to_a_section_finds_its_heading(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#([^)]+)\)", page.read_text())
    assert [(path, part) for path, part in links if part not in anchors(page.parent / path if path else page)] == []


@pytest.mark.parametrize("page", sorted(set(DOCS.glob("*.md")) - {DOCS / "glossary.md"}), ids=title)
def test_a_page_opens_with_a_command(page):
    assert opening_command(page)


def test_each_readme_lists_every_page():
    for readme in ROOT.glob("README*.md"):
        listed = {name.partition(".")[0] for name in re.findall(r"\]\(docs/(.*?\.md)", readme.read_text())}
        assert listed == {page.name.partition(".")[0] for page in DOCS.glob("*.md")}


@pytest.mark.parametrize("page", sorted(DOCS.glob("*.zh-CN.md")), ids=title)
def test_a_translation_has_the_commands_and_output_of_its_original(page):
    assert blocks(page) == blocks(page.with_name(page.name.replace(".zh-CN", "")))


def test_the_manual_installs_the_version_that_is_built():
    version = yaml.safe_load((ROOT / "galaxy.yml").read_text())["version"]
    assert set(re.findall(r"gpufleet-metax-([\d.]+)\.tar", "".join(page.read_text() for page in PAGES))) == {version}
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text()


def test_contributing_names_only_files_that_exist():
    named = re.findall(r"`((?:plugins|roles|lab|tests|docs)/[\w./]+)`", (ROOT / "CONTRIBUTING.md").read_text())
    assert len(named) > 10
    assert [path for path in named if not (ROOT / path).exists()] == []
