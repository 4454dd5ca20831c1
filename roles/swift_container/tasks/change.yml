---
- name: Change the marks on rejected releases
  gpufleet.metax.swift_switch:
    action: mark
    reject: "{{ _swift_container_plan.marks.reject | default([]) }}"
    accept: "{{ _swift_container_plan.marks.accept | default([]) }}"
    stamp: "{{ _swift_container_rollback.stamp | default('') }}"
    name: "{{ _swift_container_plan.switch.name }}"
    verify: "{{ _swift_container_plan.switch.verify }}"
    gate: "{{ _swift_container_plan.switch.gate }}"
    lease: "{{ _swift_container_plan.switch.lease }}"
    hooks: "{{ _swift_container_plan.switch.hooks }}"
    health: "{{ _swift_container_plan.switch.health }}"
  register: _swift_container_marked
  when: _swift_container_plan.marks is defined and not ansible_check_mode

- name: Create the container under a name of its own
  ansible.builtin.include_tasks: create.yml
  vars:
    _swift_container_spec: "{{ _swift_container_plan.create }}"
  when: _swift_container_plan.create is defined and not ansible_check_mode

- name: Start the container and verify it from inside
  gpufleet.metax.swift_launch:
    name: "{{ _swift_container_plan.switch.name }}"
    candidate: "{{ _swift_container_plan.switch.candidate }}"
    verify: "{{ _swift_container_plan.switch.verify }}"
    gate: "{{ _swift_container_plan.switch.gate }}"
    lease: "{{ _swift_container_plan.switch.lease }}"
  register: _swift_container_launch
  when: _swift_container_plan.launch is defined and not ansible_check_mode

- name: Roll the change out
  ansible.builtin.include_role:
    name: gpufleet.metax.metax
    tasks_from: rollout
  vars:
    _metax_work: "{{ _swift_container_plan.turn }}"
    _metax_turn_tasks: "{{ ansible_parent_role_paths[0] }}/tasks/turn.yml"
  when: _swift_container_plan.turn is defined
