---
- name: Finish or undo the switch
  gpufleet.metax.metax_step:
    step: "{{ _swift_container_plan.recover }}"

- name: Probe again
  gpufleet.metax.metax_plan:
    role: "{{ _swift_container_planner }}"
    order: "{{ _swift_container_order | default({}) }}"
  register: _swift_container_plan
