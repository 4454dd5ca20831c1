---
- name: Check the offline bundle
  ansible.builtin.include_role:
    name: gpufleet.metax.metax
    tasks_from: offline
  when: metax_offline_bundle | default(none) is truthy and _metax_offline_play | default('') != ansible_play_name

- name: Probe the driver and decide
  gpufleet.metax.metax_plan:
    role: metax_driver
  register: _metax_driver_plan

- name: Install, mend and load the driver
  ansible.builtin.include_tasks: apply.yml
  when: _metax_driver_plan.work | length > 0 and not ansible_check_mode

- name: Say how it went
  gpufleet.metax.metax_report:
    subject: "{{ _metax_driver_plan.subject }}"
  register: metax_driver_result
