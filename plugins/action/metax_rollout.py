"""Gathers the nodes' wishes for a turn, and asks the rollout's planner for the next batch."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime, timezone

from ansible.utils.display import Display

from ..plugin_utils._core._action import FleetAction
from ..plugin_utils._core._answers import Result
from ..plugin_utils._core._outcome import Entry, notices
from ..plugin_utils._report._table import names
from ..plugin_utils._rollout import _rollout
from ..plugin_utils._rollout._rivals import RIVAL
from ..plugin_utils._rollout._rollout import EARLIER, OUTCOME, PLACE, RETURNING, TURN, Batch, Campaign, Member, Policy
from ..plugin_utils._rollout._turn import Pace


class ActionModule(FleetAction):
    _requires_connection = False

    def act(self) -> Result:
        args = self.options(subject={"type": "str", "required": True}, so_far={"type": "dict"})
        state: Result = args["so_far"] or {}
        if state and not state["more"]:
            return state | {"batch": []}
        if not state:
            self._enrol(args["subject"])
        self.places = self.board.look("", PLACE)
        members = [Member(**place["member"]) for place in self.places.values()]
        policy = _rollout.policy_of([Pace(**place["pace"]) for place in self.places.values()])
        policy = replace(policy, budget=state.get("budget", policy.budget))
        state = state | self._advance(state, members, policy) if state else self._lay_out(members, policy)
        # A way back follows no canary, and no budget stops it.
        if any(member.kind for member in members):
            state = self._share(state, policy)
        started = {host for batch in state["history"] for host in batch["hosts"]}
        waiting = [member for member in members if not member.obstacle and member.name not in started]
        more = bool(waiting and (state["batch"] or args["so_far"] is None))
        return state | {"more": more, "asks": _rollout.pool_questions(waiting, state["peers"])}

    def _outcomes(self, history: list[Batch]) -> dict[str, str | None]:
        return {host: self.board.look(host, OUTCOME) for batch in history for host in batch["hosts"]}

    def _share(self, state: Result, policy: Policy) -> Result:
        """The changes of one run are one rollout: for its canaries, for its failure budget and for a rollback."""
        fresh = Campaign(stamp=state["stamp"], batches=[], budget=policy.budget, turns=[])
        shared: Campaign = self.play_board.look("", EARLIER) or fresh
        subjects = {place["subject"] for place in self.places.values()}
        if not state["history"]:
            outcomes = self._outcomes(shared["batches"])
            passed = [
                kind for subject, kind, host in shared["turns"] if subject in subjects and outcomes[host] == "passed"
            ]
            state = state | {"stamp": shared["stamp"], "proven": passed}
            state["failed_before"] = _rollout.failures(shared["batches"], outcomes)
            # A percentage is one of the nodes that differed at first.
            state |= {"budget": shared["budget"]} if self.play_board.look("", RETURNING) else {}
        for batch in state["history"][-1:]:
            shared["batches"].append(batch)
            places = {host: self.places[host] for host in batch["hosts"]}
            shared["turns"] += [(place["subject"], place["member"]["kind"], host) for host, place in places.items()]
        self.play_board.pin("", EARLIER, shared)
        return state

    def _enrol(self, purpose: str) -> None:
        """Each wish is taken off the board, so that a later rollout does not meet it again."""
        wishes = {host: self.board.take(host, PLACE) for host in self.hosts}
        places = {host: wish for host, wish in wishes.items() if wish and wish["purpose"] == purpose}
        if self.board.look("", RIVAL):
            for place in places.values():
                place["member"] |= {"obstacle": "another operator's rollout has claimed other nodes", "until": "agreed"}
        self.board.pin("", PLACE, places)

    def _peers(self, members: list[Member]) -> dict[str, list[str]]:
        """From the whole inventory, since --limit must not hide a busy peer."""
        pools = {member.name: member.pool for member in members if member.pool}
        peers: dict[str, list[str]] = {pool: [] for pool in pools.values()}
        for host in self.task_vars["groups"]["all"] if peers else []:
            peers.get(pools.get(host) or str(self.task_vars["hostvars"][host].get("metax_pool")), []).append(host)
        return peers

    def _record(self, left: dict[str, Entry], chosen: list[str]) -> Result:
        for host in [*left, *chosen]:
            self.ledger.write(host, self.places[host]["subject"], "rollout", [left[host]] if host in left else [])
        return {"batch": chosen, "left": {host: notices([entry])[0] for host, entry in left.items()}}

    def _lay_out(self, members: list[Member], policy: Policy) -> Result:
        left = _rollout.next_batch([member for member in members if member.obstacle], policy, [], {}, {})[1]
        return {
            "stamp": datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            "history": [],
            "peers": self._peers(members),
            "rounds": _rollout.rounds_needed(members, policy),
            **self._record(left, []),
        }

    def _advance(self, state: Result, members: list[Member], policy: Policy) -> Result:
        outcomes = self._outcomes(state["history"])
        hostvars = self.task_vars["hostvars"]
        asked = [
            item for host in state["asks"] for item in hostvars.raw_get(host).get("_metax_peers", {}).get("results", [])
        ]
        busy = _rollout.busy_pools(state["peers"], {item["item"]: item.get("obstacle", "unknown") for item in asked})
        batch, left = _rollout.next_batch(
            members, policy, state["history"], outcomes, busy, state.get("failed_before"), state.get("proven", ())
        )
        for host in batch["hosts"]:
            # A node that is lost during its turn must not show the outcome of an earlier step.
            self.board.take(host, OUTCOME)
            self.play_board.pin(host, TURN, self.places[host]["goal"])
        if batch["hosts"]:
            Display().display(f"{'Canary' if batch['canary'] else 'Batch'}: {names(batch['hosts'])}")
        return {"history": [*state["history"], batch], **self._record(left, batch["hosts"])}
