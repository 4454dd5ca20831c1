---
- name: See what they have under the same revision  # noqa: run-once[task]
  gpufleet.metax.metax_plan:
    role: swift_assets
    peer: "{{ item }}"
  delegate_to: "{{ item }}"
  loop: "{{ _swift_assets_plan.left_out }}"
  run_once: true
