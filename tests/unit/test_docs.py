import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from plugins.plugin_utils._core._settings import ROOT, misspellings
from scripts.variables import reference

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def test_the_variable_reference_is_what_the_specs_say():
    assert (ROOT / "docs/variables.md").read_text() == reference(), "run make docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_names_only_real_variables_and_files(page):
    text = page.read_text()
    others = {"metax_gpu", "metax_builder", "metax_plan", "metax_node_info", "metax_report", "metax_rollout"}
    others |= {path.name for path in ROOT.glob("roles/*")}
    names = set(re.findall(r"\b(?:metax|docker_host|swift)_[a-z_]*[a-z]\b(?![*{])", text)) - others
    assert list(misspellings(names - {"metax_report_timestamp_seconds"})) == []
    assert [link for link in re.findall(r"\]\((?!http)([^)#]+)", text) if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(("kind", "pattern"), [("module", "plugins/modules/*.py"), ("role", "roles/*"), ("filter", "")])
def test_ansible_doc_shows_each(kind, pattern):
    filters = re.findall(r'"(\w+)": \1\b', "".join(path.read_text() for path in ROOT.glob("plugins/filter/*.py")))
    names = [f"gpufleet.metax.{name}" for name in ([path.stem for path in ROOT.glob(pattern)] if pattern else filters)]
    command = [Path(sys.executable).with_name("ansible-doc"), "--json", "-t", kind, *names]
    done = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, timeout=120, check=True)
    assert names
    assert sorted(json.loads(done.stdout)) == sorted(names)
