import re

import pytest
import yaml

from tests.support.modules import ROOT

each_task_file = pytest.mark.parametrize(
    "path", sorted(ROOT.glob("roles/*/tasks/*.yml")), ids=lambda path: "/".join(path.parts[-3:])
)


def skippable(tasks, conditional=False):
    for task in tasks:
        guarded = conditional or "when" in task
        yield from skippable(task.get("block", []), guarded)
        if guarded and "register" in task:
            yield task["register"]


@each_task_file
def test_no_task_that_may_be_skipped_replaces_a_plan(path):
    assert [name for name in skippable(yaml.safe_load(path.read_text())) if name.endswith("_plan")] == []


@each_task_file
def test_each_included_file_is_named_without_a_variable(path):
    """At an import in that file, ansible-core 2.17 works the name out again, but without the node's variables."""
    names = re.findall(r"include_tasks:(.*)", path.read_text())
    assert [name for name in names if not (path.parent / name.strip()).is_file()] == []
