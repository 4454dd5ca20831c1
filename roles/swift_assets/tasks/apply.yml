---
- name: Compare with the nodes that --limit leaves out
  ansible.builtin.include_tasks: compare.yml
  when: _swift_assets_plan.left_out | default([]) | length > 0

- name: Bring what is missing
  gpufleet.metax.swift_assets_stage:
    names: "{{ _swift_assets_plan.stage }}"
  throttle: "{{ _swift_assets_plan.parallel }}"
  when: _swift_assets_plan.stage is defined and _swift_assets_plan.writable

- name: See what another node has brought to a folder that this one only reads
  gpufleet.metax.metax_plan:
    role: swift_assets
    order: {staged: true}
  when: _swift_assets_plan.stage is defined and not _swift_assets_plan.writable

- name: Move names to their new revisions
  ansible.builtin.include_role:
    name: gpufleet.metax.metax
    tasks_from: asset_upkeep
  when: _swift_assets_plan.move is defined
