---
- name: Ask the other nodes for their revision of the recipes  # noqa: run-once[task]
  gpufleet.metax.swift_revisions:
    peer: "{{ item }}"
  delegate_to: "{{ item }}"
  loop: "{{ _metax_unasked }}"
  run_once: true
