---
- name: Probe the node and decide
  gpufleet.metax.metax_plan:
    role: maintain
  register: _metax_maintain_plan

- name: Take the nodes in turn
  ansible.builtin.include_tasks: rollout.yml
  vars:
    _metax_work: "{{ _metax_maintain_plan.turn }}"
  when: _metax_maintain_plan.turn is defined
