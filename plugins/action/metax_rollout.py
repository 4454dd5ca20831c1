"""Gathers what the hosts have registered, and asks the rollout's planner for the next batch."""

from __future__ import annotations

from datetime import datetime, timezone
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..plugin_utils._report import _table
from ..plugin_utils._rollout import _rollout
from ..plugin_utils._rollout._rollout import Member


def _peers(members: list[Member], task_vars: dict[str, Any]) -> dict[str, list[str]]:
    """From the whole inventory, since --limit must not hide a busy peer."""
    pools = {member.name: member.pool for member in members if member.pool}
    peers: dict[str, list[str]] = {pool: [] for pool in pools.values()}
    for host in task_vars["groups"]["all"] if peers else []:
        peers.get(pools.get(host) or str(task_vars["hostvars"][host].get("metax_pool")), []).append(host)
    return peers


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _checked, args = self.validate_argument_spec(
            {"subject": {"type": "str", "required": True}, "so_far": {"type": "dict"}}
        )
        hosts = {host: task_vars["hostvars"].raw_get(host) for host in task_vars["ansible_play_hosts_all"]}
        places = {host: variables.get("_metax_place", {}) for host, variables in hosts.items()}
        places = {host: place for host, place in places.items() if place.get("subject") == args["subject"]}
        members = [_rollout.member_of(host, place) for host, place in places.items()]
        policy = _rollout.policy_of(list(places.values()))
        state: dict[str, Any] = args["so_far"] or {}
        if not state:
            stamp = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            state = {"stamp": stamp, "history": [], "peers": _peers(members, task_vars), "batch": []}
            state["rounds"] = _rollout.rounds_needed(members, policy)
            state["left"] = _rollout.next_batch([item for item in members if item.obstacle], policy, [], {}, {})[1]
        elif not state["more"]:
            return state | {"batch": []}
        else:
            state = state | self._advance(state, members, policy, hosts)
        started = {host for batch in state["history"] for host in batch["hosts"]}
        waiting = [member for member in members if not member.obstacle and member.name not in started]
        more = bool(waiting and (state["batch"] or args["so_far"] is None))
        return state | {"changed": False, "more": more, "asks": _rollout.pool_questions(waiting, state["peers"])}

    def _advance(
        self, state: dict[str, Any], members: list[Member], policy: _rollout.Policy, hosts: dict[str, Any]
    ) -> dict[str, Any]:
        outcomes = {host: (variables.get("_metax_turn") or {}).get("outcome") for host, variables in hosts.items()}
        asked = [item for host in state["asks"] for item in hosts[host].get("_metax_peers", {}).get("results", [])]
        busy = _rollout.busy_pools(state["peers"], {item["item"]: item.get("obstacle", "unknown") for item in asked})
        batch, left = _rollout.next_batch(members, policy, state["history"], outcomes, busy)
        if batch["hosts"]:
            Display().display(f"{'Canary' if batch['canary'] else 'Batch'}: {_table.names(batch['hosts'])}")
        return {"batch": batch["hosts"], "history": [*state["history"], batch], "left": left}
