"""Planning and reporting for a fleet that exists only as probes' answers."""

import copy
import resource
import tracemalloc

from plugins.plugin_utils._report import _exports, _table
from plugins.plugin_utils._rollout import _rollout
from tests.bench.measure import Row, medians, timed
from tests.support.reports import COMMAND, busy, converged, document_of, status_of


def plan_and_report(count):
    kinds = [converged(), converged(gate=busy(1)), converged("warm"), converged("link-down")]
    rows = status_of({f"gpu{number:04}": copy.deepcopy(kinds[number % 4]) for number in range(count)})
    members = [_rollout.Member(name, kind="image") for name in rows]
    history, outcomes, policy = [], {}, _rollout.Policy([2, 4, 8, 16], 0)
    while hosts := (batch := _rollout.next_batch(members, policy, history, outcomes, {})[0])["hosts"]:
        history.append(batch)
        outcomes |= dict.fromkeys(hosts, "passed")
    _table.render(rows, COMMAND, grouped=True)
    report = document_of(rows)
    _exports.as_json(report), _exports.as_prometheus(report, ""), _exports.as_html(report)


def peak(count):
    tracemalloc.start()
    plan_and_report(count)
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return megabytes


def rows():
    times = medians(3, lambda: timed(lambda: plan_and_report(1000)), lambda: timed(lambda: plan_and_report(100)))
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    yield Row("Planning and reporting, 1,000 nodes against 100", *times, 12)
    yield Row("The same, peak heap", peak(1000), peak(100), 12, "MB")
    yield Row("The same, whole process against 500 MB", resident, 500, 1, "MB")
