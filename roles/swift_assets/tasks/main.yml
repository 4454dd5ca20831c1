---
- name: Check the offline bundle
  ansible.builtin.include_role:
    name: gpufleet.metax.metax
    tasks_from: offline
  when: metax_offline_bundle | default(none) is truthy and _metax_offline_play | default('') != ansible_play_name

- name: Probe the assets and decide
  gpufleet.metax.metax_plan:
    role: swift_assets
    order: {keeps_names: "{{ _swift_assets_keeps_names | default(false) }}"}
  register: _swift_assets_plan

- name: Stage the assets
  ansible.builtin.include_tasks: apply.yml
  when: _swift_assets_plan.work | length > 0 and not ansible_check_mode

- name: Say how it went
  gpufleet.metax.metax_report:
    subject: "{{ _swift_assets_plan.subject }}"
  register: swift_assets_result
