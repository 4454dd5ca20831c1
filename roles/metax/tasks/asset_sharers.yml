---
- name: See who uses the assets there  # noqa: run-once[task]
  gpufleet.metax.metax_plan:
    role: asset_use
    order: {prunes: "{{ _metax_prunes | default(false) }}"}
    peer: "{{ item }}"
  delegate_to: "{{ item }}"
  loop: "{{ _metax_asset_plan.unasked }}"
  run_once: true

- name: Decide with their answers
  gpufleet.metax.metax_plan:
    role: asset_upkeep
    order: {prunes: "{{ _metax_prunes | default(false) }}"}
  register: _metax_asset_plan
