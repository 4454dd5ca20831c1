"""Runs the real planners on settings and on the answers of a node that does not exist."""

from plugins.plugin_utils._core._outcome import State
from plugins.plugin_utils._core._run import Run
from plugins.plugin_utils._core._settings import Variables
from plugins.plugin_utils._survey._planners import planner_for


def settings(name, run=None, **variables):
    given = Variables.of(variables, run)
    return given.read(planner_for(name, given).Settings)


def _planner(name, run, variables):
    return planner_for(name, Variables.of(variables, run))


def probes(name, run=None, **variables):
    return _planner(name, run, variables).probes(settings(name, run, **variables), run or Run())


def plan(name, node, run=None, **variables):
    return _planner(name, run, variables).plan(settings(name, run, **variables), node, run or Run())


def states(plan):
    """Of the entries that say more than that all is well."""
    return [entry.state.value for entry in plan.entries if entry.state not in (State.SKIPPED, State.OK)]


def notes(plan):
    return [note for entry in plan.entries for note in entry.notes]
