"""A rollout that interrupts the job of a fleet on paper."""

from plugins.plugin_utils._healing import _interruption
from plugins.plugin_utils._healing._interruption import BACK, CHANGE, Situation
from plugins.plugin_utils._healing._views import Errand, Job, claims, newest
from tests.support.paper_fleet import STALL_SECONDS, Fleet, Supervisor


class LendingFleet(Fleet):
    """Its job is at step 13, three steps past its last checkpoint."""

    def __init__(self):
        # A job that has saved on request waits until it is stopped or told to go on.
        self.waits = False
        self.releases, self.refusals, self.rejecting = {}, {}, set()
        self.breaks_the_job = False
        super().__init__(spares=0)
        self.releases = dict.fromkeys(self.nodes, "old")
        Supervisor(self).until(lambda: self.claims and len(self.running()) == len(self.nodes))
        self.pass_time(5 * (13 - self.step))

    def _train(self, nodes, peers_notice):
        if self.breaks_the_job and "new" in self.releases.values():
            for node in self.running():
                self.strike("bug", node.name)
        elif not self.waits:
            super()._train(nodes, peers_notice)

    def visit(self, name, errand, claim):
        return super().visit(name, errand, claim) | {"means": {"container": self.releases.get(name)}}

    def change(self, name, release):
        if self.nodes[name].runs:
            self.wrongs.append(f"{name} was changed under the job")
        if name not in self.rejecting:
            self.releases[name] = release

    def _check(self, node, _number, _deed):
        return self.refusals.get((node.name, "check"))

    def _save(self, node, _number, _deed):
        if (node.name, "save") not in self.refusals:
            self.saved, self.waits = self.step, True
        return self.refusals.get((node.name, "save"))

    def _go_on(self, _node, _number, _deed):
        self.waits = False

    def _lend(self, node, number, deed):
        if (node.name, "lend") not in self.refusals:
            loan = node.marks.get("loan") or {"means": {"container": self.releases[node.name]}}
            node.marks["loan"] = loan | {"attempt": number, "failure": loan.get("failure") or deed["failure"]}
        return self.refusals.get((node.name, "lend"))

    def _pause(self, node, number, deed):
        if self.step != self.saved:
            self.wrongs.append(f"step {self.step} was lost")
        node.marks["stopped"] = "ops"
        self._end(node, number, deed)

    def _settle(self, node, _number, _deed):
        node.marks["loan"] = None

    def _start(self, node, number, deed):
        loan, self.waits = node.marks.get("loan"), False
        trouble = super()._start(node, number, deed)
        node.marks["loan"] = loan
        return trouble


class Rollout:
    """Each call of `act` is one round. A new one knows only what the nodes show."""

    def __init__(self, fleet, purpose="switch", **situation):
        self.fleet, self.purpose, self.situation = fleet, purpose, situation
        self.views = {name: fleet.visit(name, Errand(), None) for name in fleet.nodes}
        self.tried, self.end = [], None
        self.waiting = [name for name, release in fleet.releases.items() if release == "old"]

    def act(self):
        fleet, claim = self.fleet, newest(claims(self.views.values()))
        known = {"play_hosts": list(fleet.nodes), "waiting": self.waiting, "halted": False, "tried": self.tried}
        known["troubled"] = fleet.rejecting if CHANGE in self.tried else []
        situation = Situation(self.purpose, **known | self.situation, save_timeout=60, stall_timeout=STALL_SECONDS)
        move = _interruption.decide(Job("a", claim, self.views, fleet.now), situation)
        if move.work:
            for name in move.hosts:
                fleet.change(name, {CHANGE: "new", BACK: "old"}[move.work])
            self.tried, self.waiting = [*self.tried, move.work], []
        fleet.pass_time(5)
        self.views = {name: fleet.visit(name, errand, claim) for name, errand in move.errands.items()}
        self.end = move.end

    def finish(self):
        for _round in range(50):
            self.act()
            if self.end:
                return self.end
        raise AssertionError("the interruption does not end")
