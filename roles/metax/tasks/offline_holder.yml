---
- name: Check the offline bundle's files on the first node that has them  # noqa: run-once[task]
  gpufleet.metax.metax_offline_open:
    peer: "{{ item }}"
  delegate_to: "{{ item }}"
  loop: "{{ _metax_offline.unasked }}"
  run_once: true
