---
- name: Switch the container, verify it, and put the old one back on failure
  gpufleet.metax.swift_switch:
    action: "{{ _swift_container_plan.turn.action }}"
    candidate: "{{ _swift_container_plan.switch.candidate | default(omit) }}"
    release: "{{ _swift_container_plan.switch.release | default(omit) }}"
    stamp: "{{ _metax_rollout.stamp }}"
    name: "{{ _swift_container_plan.switch.name }}"
    verify: "{{ _swift_container_plan.switch.verify }}"
    gate: "{{ _swift_container_plan.switch.gate }}"
    lease: "{{ _swift_container_plan.switch.lease }}"
    hooks: "{{ _swift_container_plan.switch.hooks }}"
    health: "{{ _swift_container_plan.switch.health }}"
  timeout: "{{ _swift_container_plan.switch.lease.seconds + 60 }}"
  register: _metax_turn  # noqa: var-naming[no-role-prefix]
