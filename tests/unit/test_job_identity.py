"""One name is one job, with one folder, on nodes that it finds by itself."""

import os
import time

import pytest

from plugins.module_utils._base._errors import Refusal
from plugins.module_utils._job import _job_files, _jobs
from plugins.plugin_utils._job import _arguments, _job_launch
from plugins.plugin_utils._job._job_finding import Search, nodes_of
from roles.swift_train.files import job_tool
from tests.support.offers import offer, request
from tests.support.runs import end, save, step, write_run

ARGS = "--model /m --learning_rate 1e-5"


class Site:
    """Nodes that share the output folder. The real decision, claim and reading work on it."""

    def __init__(self, root):
        self.root, self.folder, self.records, self.running, self.runs = root, root / "a", {}, set(), 0
        # By the host, the revision behind each asset of the job.
        self.assets = {}

    def _last(self, host):
        record = self.records.get(host)
        seen = record and record | _job_files.rank(record, self.folder) | _jobs.identity(record)
        unset = dict.fromkeys(("owner", "stopped", "ended", "restarted", "memory_kill", "log"))
        return seen and seen | unset | {"running": host in self.running, "origin": record.get("attempt", {})}

    def decide(self, hosts, action="start", args=ARGS, **variables):
        given, offers = request(args=args, output_folder=str(self.root), **variables), {}
        for host in hosts:
            earlier = self.records.get(host, {}).get("request")
            offers[host] = offer(
                action=action,
                name=variables.get("name", "a"),
                last=self._last(host),
                earlier=earlier,
                request=given or earlier,
                has_arguments=bool(given),
                files=_job_files.occupants(self.folder),
                assets=self.assets.get(host, {}),
            )
        self.runs += 1
        return _job_launch.decide(list(hosts), offers, f"run {self.runs}")

    def launch(self, launches):
        for host, launch in launches.items():
            record = {key: launch[key] for key in ("rank", "hosts", "request", "attempt")}
            record |= {"output": str(self.folder), "kind": "sft", "started": time.time()}
            offsets = job_tool.prepare(record | {"claim": launch["attempt"] | record, "attempt": None})
            if "taken_by" in offsets:
                return offsets["taken_by"]
            self.records[host] = record | {"offsets": offsets}
            self.running.add(host)
        return None

    def train(self, *arguments, **variables):
        decision = self.decide(*arguments, **variables)
        assert (bool(decision["launches"]), self.launch(decision["launches"])) == (True, None)
        return decision

    def end(self, code=-15, records=(), saved=None):
        write_run(self.folder, records)
        if saved:
            save(self.folder, saved)
        while self.running:
            (self.folder / f"rank-{self.records[self.running.pop()]['rank']}.exit").write_text(str(code))

    def as_in_0_1_0(self):
        for path in self.folder.glob(".attempts/*"):
            path.unlink()
        for record in self.records.values():
            del record["attempt"]
            record["request"] = {key: record["request"][key] for key in ("kind", "script", "words", "paths", "output")}


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize(("hosts", "action"), [("z", "start"), ("z", "resume"), ("yz", "start")])
def test_other_nodes_cannot_take_the_folder_of_a_job_that_runs(site, hosts, action, old):
    site.train("xy")
    site.as_in_0_1_0() if old else save(site.folder, 5)
    with pytest.raises(Refusal, match=r"is in use by|belongs to other nodes"):
        site.decide(hosts, action)


def test_a_job_never_starts_or_resumes_on_other_weights_under_the_same_name(site):
    site.assets = {"x": {"/assets/m": "m@1"}, "y": {"/assets/m": "m@2"}}
    with pytest.raises(Refusal, match="x and y have different revisions of the job's assets"):
        site.decide("xy")
    site.train("x")
    site.end(saved=5)
    with pytest.raises(Refusal, match="/assets/m was m@1 when job a last ran, and is now m@2"):
        site.decide("y", "resume")
    assert site.decide("x", "resume")["launches"]


def test_of_two_starts_at_one_moment_only_one_gets_the_folder(site):
    first, second = site.decide("xy"), site.decide("z")
    assert (site.launch(first["launches"]), site.launch(second["launches"])) == (None, ["x", "y"])


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("left", [{"records": [step("1/9")]}, {"saved": 5}, {"code": 0}])
def test_nor_that_of_a_job_that_has_left_something(site, left, old):
    site.train("x")
    site.end(**left)
    if old:
        site.as_in_0_1_0()
    with pytest.raises(Refusal, match="already holds .* of a " + ("run that" if old else "job of ops on x")):
        site.decide("y")


def test_a_start_that_made_nothing_is_tried_again_anywhere_and_with_other_arguments(site):
    for hosts, args in (("x", ARGS), ("x", "--model /n"), ("y", ARGS)):
        site.train(hosts, args=args)
        site.end(1)
    assert site._last("x")["moved_to"] == ["y"]


def test_the_smoke_test_is_repeated_on_any_node(site):
    site.folder = site.root / "smoke"
    for hosts in "xxy":
        site.train(hosts, name="smoke", kind="smoke", args="")
        site.end(0, [step("1/9"), *end("9/9")])


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("ended", [False, True])
@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"args": "--model /m --learning_rate 2e-5"}, "--learning_rate was 1e-5 and is now 2e-5"),
        ({"args": "--model /m"}, "--learning_rate was 1e-5 and is now unset"),
        ({"args": f"{ARGS} --swanlab_token abcdef"}, r"--swanlab_token was unset and is now \[removed\]"),
        ({"kind": "pt"}, "the kind was sft and is now pt"),
    ],
)
def test_the_same_name_with_other_arguments_is_refused_with_the_difference(site, changes, said, ended, old):
    site.train("x")
    if ended:
        site.end(0, [step("1/9"), *end("9/9")])
    if old:
        site.as_in_0_1_0()
    with pytest.raises(Refusal, match=f"exists with other arguments: {said}. Nothing was started"):
        site.decide("x", **changes)
    for same in ("", {"learning-rate": 0.00001, "model": "/m"}, f"--model /n {ARGS}"):
        assert site.decide("x", args=same)["launches"] == {}


def test_a_long_difference_is_cut():
    said = _arguments.difference({}, {f"o{number}": ["x" * 999] for number in range(50)})
    assert (len(said) < 800, said.endswith("and 44 more")) == (True, True)


@pytest.mark.parametrize("old", [False, True])
def test_a_job_is_resumed_by_its_name_or_with_a_change_that_is_shown(site, old):
    site.train("xy")
    site.end(records=[step("5/9")], saved=5)
    if old:
        site.as_in_0_1_0()
    identity = site._last("x")["id"]
    with pytest.raises(Refusal, match="--model was /m and is now /n"):
        site.decide("xy", "resume", "--model /n")
    assert "--learning_rate was 1e-5 and is now unset" in site.decide("xy", "resume", "--model /m")["notes"][0]
    command = site.train("xy", "resume", "")["launches"]["y"]["command"]
    assert (f"{site.folder}/checkpoint-5" in command, site._last("y")["id"]) == (True, identity)


def test_a_job_moves_with_its_own_arguments_once_its_ranks_are_gone(site):
    site.train("xy")
    save(site.folder, 5)
    site.running.clear()
    with pytest.raises(Refusal, match="is in use by a job of ops on x, y"):
        site.decide("xz", "resume")
    for path in site.folder.glob("rank-1.*"):
        os.utime(path, (0, time.time() - 100))
    site.records.pop("x")
    with pytest.raises(Refusal, match="with other arguments: --learning_rate"):
        site.decide("xz", "resume", "--model /m")
    assert "It ran on x, y before" in site.train("xz", "resume")["notes"][0]
    assert (site._last("y")["moved_to"], site._last("y")["id"]) == (["x", "z"], site._last("z")["id"])


def test_a_configuration_file_that_has_changed_is_not_resumed_with_unasked(site):
    site.train("x", args=["/job.yaml"])
    site.end(saved=5)
    given = site.records["x"]["request"]
    changed = offer(action="resume", has_arguments=False, request=given | {"configured": {"lr": 1}})
    with pytest.raises(Refusal, match="have changed: --lr was unset and is now 1"):
        _job_launch.decide(["x"], {"x": changed | {"files": _job_files.occupants(site.folder)}}, "t")


def part(hosts, id="1", attempt=1, running=False):
    return {"id": id, "attempt": attempt, "hosts": list(hosts), "running": running}


def found(parts, action="stop", hosts="wxyz", limited=False, arguments=False, unclear="", lost=""):
    nodes = nodes_of(Search("a", action, limited, arguments), list(hosts), parts, list(unclear), list(lost))
    return "/".join(map("".join, nodes))


TWO = {"x": part("x", running=True), "y": part("y", "2", running=True)}


@pytest.mark.parametrize(
    ("parts", "search", "nodes"),
    [
        ({"x": part("yx"), "y": part("yx")}, {}, "yx/"),
        ({"x": part("xy")}, {"lost": "yz", "unclear": "w"}, "xy/"),
        ({}, {"unclear": "w"}, "w/"),
        ({"x": part("xy")}, {"hosts": "x"}, "x/y"),
        ({"x": part("x"), "y": part("y", attempt=2)}, {"action": "resume"}, "y/"),
        ({"x": part("x", running=True), "y": part("y", attempt=2)}, {}, "yx/"),
        ({"x": part("x", "2", 2), "y": part("xy")}, {"action": "watch"}, "x/"),
        (TWO | {"y": part("y", "2")}, {}, "x/"),
        (TWO, {"limited": True}, "xy/"),
        ({"x": part("x")}, {"action": "resume", "arguments": True}, "x/"),
        ({"x": part("x")}, {"action": "resume", "limited": True}, "x/"),
        ({"x": part("x")}, {"action": "resume", "arguments": True, "limited": True, "hosts": "xy"}, "xy/"),
    ],
)
def test_a_name_finds_its_nodes(parts, search, nodes):
    assert found(parts, **search) == nodes


@pytest.mark.parametrize(
    ("parts", "search", "said"),
    [
        (TWO, {}, "There are 2 jobs called a, on x and on y. Choose one with --limit"),
        ({}, {"lost": "z"}, "There is no job a on these nodes, but z did not answer"),
        ({"x": part("xy")}, {"hosts": "x", "action": "watch"}, "--limit x,y"),
    ],
)
def test_a_name_that_is_not_one_job_is_refused(parts, search, said):
    with pytest.raises(Refusal, match=said):
        found(parts, **search)
