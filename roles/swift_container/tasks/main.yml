---
- name: Probe the container and decide
  gpufleet.metax.metax_plan:
    role: swift_container
  register: _swift_container_plan

- name: Create the container under a name of its own
  ansible.builtin.include_tasks: create.yml
  vars:
    _swift_container_spec: "{{ _swift_container_plan.create }}"
  when: _swift_container_plan.create is defined and not ansible_check_mode

- name: Start the container and verify it from inside
  gpufleet.metax.swift_launch:
    name: "{{ _swift_container_plan.launch.name }}"
    candidate: "{{ _swift_container_plan.launch.candidate }}"
    verify: "{{ _swift_container_plan.launch.verify }}"
    gate: "{{ _swift_container_plan.launch.gate }}"
  register: _swift_container_launch
  when: _swift_container_plan.launch is defined and not ansible_check_mode
