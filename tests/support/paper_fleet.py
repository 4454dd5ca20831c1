"""A fleet on paper for the supervisor's decision. Its nodes do what deeds say, and note what must never happen.

They lack the real nodes' second line of defence: a later claim fences nothing here, and a start asks no gate.
"""

from dataclasses import dataclass, field

from plugins.plugin_utils._healing import _errands, _supervisor
from plugins.plugin_utils._healing._terms import Terms
from tests.support.offers import UNUSED, offer, request

REQUEST = request(args="--model /m")
LAST_STEP, SAVE_STEPS, STEP_SECONDS, STALL_SECONDS = 100, 10, 5, 120
SYMPTOM = (1, "symptom", "Connection closed by peer")
ENDS = {
    "kill": (137, "none", ""),
    "bug": (1, "traceback", "KeyError: 'labels'"),
    "gpu": (1, "traceback", "RuntimeError: whatever a lost GPU says"),
}


@dataclass
class Node:
    name: str
    claim: dict | None = None
    marks: dict = field(default_factory=dict)
    runs: bool = False
    hangs: bool = False
    end: tuple = (None, "none", "")
    ended_at: float = 0
    # on, off, cut (from the network) or dark (from its storage too).
    state: str = "on"
    rebooted: bool = False
    sick: str = ""
    busy: bool = False
    quarantine: str | None = None
    quarantines: list = field(default_factory=list)
    reserved: int | None = None
    # Of an acceptance.
    result: str = "passed"

    @property
    def number(self):
        return self.claim["number"] if self.claim else 0

    @property
    def rank(self):
        return self.claim["hosts"].index(self.name)


class Fleet:
    def __init__(self, size=2, spares=1, max_attempts=3):
        self.nodes = {name: Node(name) for name in [f"n{n}" for n in range(size)] + [f"s{n}" for n in range(spares)]}
        names = list(self.nodes)
        self.terms = Terms(
            "a", names[:size], names[size:], REQUEST, REQUEST["output"], [], max_attempts, STALL_SECONDS, True, "t"
        )
        self.now = self.moved = 1000.0
        self.step = self.saved = 0
        self.claims, self.sealed, self.beats, self.exits, self.wrongs = [], {}, {}, {}, []
        # The step at which the job always dies.
        self.fatal_step = None
        self.is_stopped = False

    def running(self):
        return [node for node in self.nodes.values() if node.runs]

    def finish(self, node, end):
        node.runs, node.hangs, node.end, node.ended_at = False, False, end, self.now
        if end[0] is not None and node.number not in self.sealed:
            self.exits[str(node.rank)] = end[0]

    def pass_time(self, seconds, peers_notice=True):
        for _tick in range(max(1, round(seconds / STEP_SECONDS))):
            self.now += STEP_SECONDS
            for node in self.running():
                if node.state != "dark" and node.number in self.sealed:
                    self.finish(node, (None, "none", ""))
                elif node.state != "dark":
                    self.beats[str(node.rank)] = self.now
            if self.claims:
                self._train([self.nodes[host] for host in self.claims[-1]["hosts"]], peers_notice)

    def _train(self, nodes, peers_notice):
        own = [node for node in nodes if node.number == self.claims[-1]["number"]]
        if any(not node.runs and node.state == "on" and not node.rebooted for node in own) and peers_notice:
            for node in (node for node in own if node.runs and node.state == "on"):
                self.finish(node, SYMPTOM)
        fit = ("on", "cut") if len(nodes) == 1 else ("on",)
        if len(own) == len(nodes) and all(node.runs and not node.hangs and node.state in fit for node in own):
            if self.step + 1 == self.fatal_step:
                return self.finish(own[-1], ENDS["kill"])
            self.step, self.moved = self.step + 1, self.now
            self.saved = self.step - self.step % SAVE_STEPS
            for node in own * (self.step == LAST_STEP):
                self.finish(node, (0, "none", ""))
        return None

    def strike(self, fault, name):
        node = self.nodes[name]
        if fault in ENDS and node.runs and node.state == "on":
            self.finish(node, ENDS[fault])
        if fault == "off":
            node.rebooted = node.rebooted or node.runs
            if node.runs:
                self.finish(node, (None, "none", ""))
        node.state = fault if fault in ("on", "off", "cut", "dark") else node.state
        node.sick = {"gpu": "health is unhealthy", "smi": "health is unknown", "mend": ""}.get(fault, node.sick)
        node.quarantine, node.result = (None, "passed") if fault == "mend" else (node.quarantine, node.result)
        node.hangs = node.hangs or (fault == "hang" and node.runs)
        # Other work passes the gate only on a node that is neither at work nor reserved.
        node.busy = (node.busy and fault != "idle") or (fault == "busy" and not node.runs and not node.reserved)

    def stop(self):
        """As an operator does, on the nodes of the last attempt that answer."""
        for node in (self.nodes[host] for host in self.claims[-1]["hosts"]) if self.claims else ():
            if node.state == "on" and node.number == self.claims[-1]["number"]:
                node.marks.setdefault("closed", {"state": "stopped", "reason": "stopped by ops"})
                self.is_stopped, node.reserved = True, None
                if node.runs:
                    node.marks["stopped"] = "ops"
                    self.finish(node, (-15, "none", ""))

    # What a node shows.

    def _run(self):
        done = self.step == LAST_STEP
        checkpoint = {"checkpoint": f"/out/checkpoint-{self.saved}" if self.saved else None}
        checkpoint |= {
            "checkpoint_step": self.saved or None,
            "weights_only": False,
            "incomplete": [],
            "resume_args": {},
        }
        figures = {"step": self.step or None, "max_steps": LAST_STEP, "loss": None, "reward": None}
        return checkpoint | figures | {"verdict": "succeeded" if done else "unfinished", "reason": "finished"}

    def _pace(self):
        first = self.claims[-1]["from_step"] if self.claims else 0
        timed = {"first": first, "step": self.step, "seconds": (self.step - first) * STEP_SECONDS, "longest": 5}
        return timed if self.step > first else {}

    def _folder(self):
        last = self.claims[-1] if self.claims else None
        found = {"holder": last, "attempts": len(self.claims), "run": self._run(), "pace": self._pace()}
        found |= {"exits": dict(self.exits), "sealed": sorted(self.sealed.get(len(self.claims), ()))}
        return UNUSED | found | {"silences": {rank: self.now - then for rank, then in self.beats.items()}}

    def _part(self, node):
        known = {key: node.claim[key] for key in ("id", "hosts", "request", "container")}
        marks = dict.fromkeys(("stopped", "ended", "closed", "loan", "lent")) | node.marks
        return known | marks | {"attempt": node.number, "origin": node.claim, "running": node.runs}

    def _rank(self, node):
        code, kind, line = node.end
        later = self.claims[-1]["hosts"] if node.number < len(self.claims) else None
        shown = {"rank": node.rank, "code": code, "run": self._run(), "pace": self._pace(), "moved_to": later}
        shown |= {"complaint": {"kind": kind, "line": line, "worker_code": None}, "log": "log", "kind": "sft"}
        shown |= {"quiet": self.now - self.moved, "ended_ago": self.now - node.ended_at, "seen": self.now}
        shown |= {"restarted": "node" if node.rebooted else None, "memory_kill": None, "folder_state": ""}
        shown |= {"steps": [1] * bool(self.step), "resumable": bool(self.saved), "output": REQUEST["output"]}
        return self._part(node) | shown | {"owner": "ops"}

    def _offer(self, node, claim):
        obstacles = [(node.busy or node.runs, "busy"), (node.quarantine, "quarantined"), (node.sick, node.sick)]
        last = node.claim and self._rank(node)
        given = {"action": "resume" if claim else "start", "files": self._folder(), "last": last}
        given |= {"obstacle": next((why for holds, why in obstacles if holds), None), "has_arguments": not claim}
        return {"offer": offer(**given, saves=True), "sick": node.sick or None}

    def visit(self, name, errand, claim):
        node = self.nodes[name]
        if node.state != "on":
            return {"lost": True, "said": "no route", "sign": "lost"}
        number = claim["number"] if claim else 0
        did = {item["deed"]: getattr(self, f"_{item['deed']}")(node, number, item) or "" for item in errand.deeds}
        reserved = node.reserved and {"id": self.claims[0]["id"], "attempt": node.reserved}
        view = {
            "did": did,
            "said": "",
            "sign": "",
            "quarantine": node.quarantine,
            "reserved": reserved,
            "folder": self._folder(),
        }
        view |= {"part": node.claim and self._part(node), "rank": node.claim and self._rank(node)}
        return view | (self._offer(node, claim) if errand.offer else {})

    # What a node does.

    def _keep(self, node, number, _deed):
        if node.number == number and "closed" not in node.marks:
            node.reserved = max(number, node.reserved or 0)

    def _take(self, node, number, _deed):
        if node.busy or node.quarantine or node.runs:
            return "busy"
        node.reserved = number + 1
        return None

    def _free(self, node, _number, deed):
        node.reserved = None if (node.reserved or 0) <= deed["attempt"] else node.reserved

    def _end(self, node, number, deed):
        if deed.get("ending") and node.number == number:
            node.marks.setdefault("ended", deed["ending"])
        if node.runs and node.number <= number:
            self.finish(node, (-15, "none", ""))

    def _close(self, node, number, deed):
        if node.number == number:
            node.marks.setdefault("closed", {"state": deed["state"], "reason": deed["reason"]})
        self._free(node, number, {"attempt": number + 1})

    def _quarantine(self, node, _number, deed):
        if deed["why"] and deed["why"] not in node.quarantines and not node.quarantine:
            node.quarantine = deed["why"]
            node.quarantines.append(deed["why"])

    def _leave(self, node, number, deed):
        self._quarantine(node, number, deed)
        self._end(node, deed["attempt"], {})
        self._free(node, number, deed)

    def _fence(self, _node, number, deed):
        self.sealed[number] = {*self.sealed.get(number, ()), *deed["ranks"]}

    def _mark(self, _node, _number, _deed):
        pass

    _see = _mark

    def _check_start(self, claim):
        live = [
            node.name for node in self.running() if node.number < claim["number"] and node.number not in self.sealed
        ]
        self.wrongs += [f"attempt {claim['number']} began while {name} still ran" for name in live]
        saved = [item["from_step"] for item in self.claims] + [claim["from_step"]]
        if len(saved) > self.terms.max_attempts and len(set(saved[-self.terms.max_attempts - 1 :])) == 1:
            self.wrongs.append(f"attempt {claim['number']} is past the cap")
        if claim["from_step"] != self.saved:
            self.wrongs.append(f"attempt {claim['number']} does not resume from the newest checkpoint")

    def _start(self, node, _number, deed):
        launch = deed["launch"]
        claim = launch["attempt"] | {key: launch[key] for key in ("hosts", "request")}
        if (
            node.runs
            or node.number >= claim["number"]
            or ("closed" in node.marks and node.number + 1 == claim["number"])
        ):
            return "started by another run, or over"
        if claim["number"] > len(self.claims):
            self._check_start(claim)
            self.claims.append(claim)
            self.step, self.moved = claim["from_step"], self.now
        if self.claims[-1]["token"] != claim["token"] or claim["number"] in self.sealed:
            return "taken"
        if node.busy or node.quarantine:
            return "busy"
        node.claim, node.marks, node.runs, node.rebooted, node.reserved = claim, {}, True, False, claim["number"]
        node.end, node.ended_at = (None, "none", ""), self.now
        self.beats[str(node.rank)] = self.now
        self.exits.pop(str(node.rank), None)
        return None


class Supervisor:
    """Each call of `act` is one decision or one errand, so that anything can come between two of them."""

    def __init__(self, fleet, terms=None):
        self.fleet, self.terms = fleet, terms or fleet.terms
        self.claim, self.views, self.errands, self.end, self.seconds = None, {}, {}, None, 0
        self.tested, self.trials = {}, 0

    def _test(self, hosts):
        nodes = [self.fleet.nodes[host] for host in hosts]
        kinds = {
            node.name: "unproven" if node.state != "on" or node.busy or node.runs else node.result for node in nodes
        }
        fresh = {host: {"kind": kind, "reason": kind} for host, kind in kinds.items()}
        self.tested, self.trials = _errands.results(self.tested, fresh, {}), self.trials + 1
        self.fleet.pass_time(120)

    def _check_choice(self, decided):
        for host, errand in decided.errands.items():
            if self.claim and host not in self.claim["hosts"] and any(item["deed"] == "start" for item in errand.deeds):
                view = self.views[host]
                if view["offer"]["obstacle"] or not view["reserved"]:
                    self.fleet.wrongs.append(f"the spare {host} was chosen although it was busy or not taken")

    def act(self, choose=min):
        if self.errands:
            host = choose(list(self.errands))
            self.views[host] = self.fleet.visit(host, self.errands.pop(host), self.claim)
            self.tested = _errands.results(self.tested, {}, self.views)
            self.views[host] |= {"tested": self.tested[host]} if host in self.tested else {}
            return
        decided = _supervisor.decide(self.terms, self.claim, self.views, self.fleet.now)
        self.tested = self.tested if decided.claim == self.claim else {}
        self.claim = decided.claim
        if decided.trial:
            self._test(decided.trial)
        self._check_choice(decided)
        self.views, self.errands, self.end = {}, dict(decided.errands), decided.end
        self.seconds = decided.pause + min(20, max((errand.seconds for errand in self.errands.values()), default=0))

    def until(self, is_reached=lambda: False):
        for _act in range(20000):
            if self.end or is_reached():
                return self.end
            self.act()
            if self.seconds:
                self.fleet.pass_time(self.seconds)
                self.seconds = 0
        raise AssertionError("the supervisor does not get there")
