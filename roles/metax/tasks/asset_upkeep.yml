---
- name: See who uses the assets
  gpufleet.metax.metax_plan:
    role: asset_use
    order: {prunes: "{{ _metax_prunes | default(false) }}"}

- name: Decide with the answers of all that share the folder
  gpufleet.metax.metax_plan:
    role: asset_upkeep
    order: {prunes: "{{ _metax_prunes | default(false) }}"}
  register: _metax_asset_plan

- name: Ask the other nodes that may share it
  ansible.builtin.include_tasks: asset_sharers.yml
  when: _metax_asset_plan.unasked | default([]) | length > 0

- name: Change what nothing reads
  gpufleet.metax.metax_step:
    step: "{{ _metax_asset_plan.step }}"
  when: _metax_asset_plan.step is defined
