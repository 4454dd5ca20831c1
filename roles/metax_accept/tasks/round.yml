---
- name: Look at the nodes, or test them
  gpufleet.metax.metax_accept_visit:
    node: "{{ item }}"
  delegate_to: "{{ item }}"
  loop: "{{ _metax_accept_round.visits[inventory_hostname] | default([]) }}"

- name: Decide the next round of the acceptance  # noqa: run-once[task]
  gpufleet.metax.metax_accept:
    so_far: "{{ _metax_accept_round }}"
  run_once: true
  register: _metax_accept_round
