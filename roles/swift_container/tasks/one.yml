---
- name: Probe the container afresh and decide
  gpufleet.metax.metax_plan:
    role: "{{ _swift_container_planner }}"
    order: "{{ _swift_container_order }}"
  register: _swift_container_plan

- name: Settle a switch that was cut off
  ansible.builtin.include_tasks: recover.yml
  when: _swift_container_plan.recover is defined and not ansible_check_mode

- name: Change the container
  ansible.builtin.include_tasks: change.yml
  when: _swift_container_plan.work | length > 0
