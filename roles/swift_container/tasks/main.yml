---
- name: Probe the container and decide
  gpufleet.metax.metax_plan:
    role: swift_container
  register: _swift_container_plan

- name: Settle a switch that was cut off
  ansible.builtin.include_tasks: recover.yml
  vars:
    _swift_container_planner: swift_container
  when: _swift_container_plan.recover is defined and not ansible_check_mode

- name: Launch or switch the container
  ansible.builtin.include_tasks: change.yml
  when: _swift_container_plan.work | length > 0

- name: See to each of several containers
  ansible.builtin.include_tasks: several.yml
  when: _swift_container_plan.stages is defined

- name: Say how it went
  gpufleet.metax.metax_report:
    subject: "{{ _swift_container_plan.subject }}"
  register: swift_container_result
