---
- name: Finish or undo the switch
  gpufleet.metax.swift_switch:
    action: recover
    name: "{{ _swift_container_plan.switch.name }}"
    verify: "{{ _swift_container_plan.switch.verify }}"
    gate: "{{ _swift_container_plan.switch.gate }}"
    lease: "{{ _swift_container_plan.switch.lease }}"
    hooks: "{{ _swift_container_plan.switch.hooks }}"
    health: "{{ _swift_container_plan.switch.health }}"

- name: Probe again
  gpufleet.metax.metax_plan:
    role: "{{ _swift_container_planner }}"
  register: _swift_container_plan
