---
- name: Check the offline bundle
  ansible.builtin.include_role:
    name: gpufleet.metax.metax
    tasks_from: offline
  vars:
    _metax_changes_driver: true
  when: metax_offline_bundle | default(none) is truthy and _metax_offline_play | default('') != ansible_play_name

- name: Probe the driver and decide
  gpufleet.metax.metax_plan:
    role: upgrade
    order: "{{ _metax_driver_order | default({}) }}"
  register: _metax_driver_plan

- name: Bring the repository, the headers and the installers
  ansible.builtin.include_tasks: install.yml
  when: _metax_driver_plan.install is defined and not ansible_check_mode

- name: Fetch the new driver version and keep the old one
  gpufleet.metax.metax_step:
    step: "{{ _metax_driver_plan.prepare }}"
  register: _metax_driver_prepared
  when: _metax_driver_plan.install is defined and not ansible_check_mode

- name: Roll the change out
  ansible.builtin.include_role:
    name: gpufleet.metax.metax
    tasks_from: rollout
  vars:
    _metax_work: "{{ _metax_driver_plan.turn }}"
  when: _metax_driver_plan.turn is defined and _metax_driver_prepared.outcome | default('passed') == 'passed'

- name: Say how it went
  gpufleet.metax.metax_report:
    subject: "{{ _metax_driver_plan.subject }}"
  register: metax_driver_result
