---
- name: Read the node's last switch
  gpufleet.metax.metax_plan:
    role: rollback
  register: _swift_container_plan

- name: Settle a switch that was cut off
  ansible.builtin.include_tasks: recover.yml
  vars:
    _swift_container_planner: rollback
  when: _swift_container_plan.recover is defined and not ansible_check_mode

- name: Find the newest rollout  # noqa: run-once[task]
  ansible.builtin.set_fact:
    _swift_container_rollback:
      stamp: "{{ now(utc=true, fmt='%Y-%m-%dT%H:%M:%S.%fZ') }}"
      order: "{{ _swift_container_lasts | gpufleet.metax.rollback_order }}"
  vars:
    _swift_container_lasts: >-
      {{ ansible_play_hosts_all | map('extract', hostvars)
         | map(attribute='_swift_container_plan.last', default=false) | flatten }}
  run_once: true

- name: Decide
  gpufleet.metax.metax_plan:
    role: rollback
    order: "{{ _swift_container_rollback.order }}"
  register: _swift_container_plan

- name: Mark the releases and restore the previous container
  ansible.builtin.include_tasks: change.yml
  when: _swift_container_plan.work | length > 0

- name: Do that for each of several containers
  ansible.builtin.include_tasks: several.yml
  vars:
    _swift_container_fleet_order: "{{ _swift_container_rollback.order }}"
  when: _swift_container_plan.stages is defined

- name: Say how it went
  gpufleet.metax.metax_report:
    subject: "{{ _swift_container_plan.subject }}"
  register: swift_container_result
