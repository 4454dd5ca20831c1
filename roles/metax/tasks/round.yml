---
- name: Ask the gates of the node's pool
  gpufleet.metax.metax_plan:
    role: turn
    peer: "{{ item }}"
    order: {container: "{{ _metax_work.container if _metax_work.purpose in ['switch', 'rollback'] else none }}"}
  delegate_to: "{{ item }}"
  loop: "{{ _metax_rollout.asks[inventory_hostname] | default([]) if _metax_rollout.more else [] }}"
  register: _metax_peers

- name: Choose the next batch  # noqa: run-once[task]
  gpufleet.metax.metax_rollout:
    subject: "{{ _metax_work.purpose }}"
    so_far: "{{ _metax_rollout }}"
  run_once: true
  register: _metax_rollout

- name: Take the node's turn
  gpufleet.metax.metax_step:
    step: "{{ _metax_work.step }}"
    stamp: "{{ _metax_rollout.stamp }}"
  timeout: "{{ _metax_work.timeout }}"
  when: inventory_hostname in _metax_rollout.batch
