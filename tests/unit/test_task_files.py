import pytest
import yaml

from tests.support.modules import ROOT


def skippable(tasks, conditional=False):
    for task in tasks:
        guarded = conditional or "when" in task
        yield from skippable(task.get("block", []), guarded)
        if guarded and "register" in task:
            yield task["register"]


@pytest.mark.parametrize("path", sorted(ROOT.glob("roles/*/tasks/*.yml")), ids=lambda path: "/".join(path.parts[-3:]))
def test_no_task_that_may_be_skipped_replaces_a_plan(path):
    assert [name for name in skippable(yaml.safe_load(path.read_text())) if name.endswith("_plan")] == []
