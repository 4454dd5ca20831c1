---
- name: Test the nodes that the job is in doubt about
  ansible.builtin.include_role:
    name: gpufleet.metax.metax_accept
    tasks_from: trial
  when: _swift_train_round.tests | default(false)

- name: Tend the job's nodes
  gpufleet.metax.swift_job_errand:
    node: "{{ item }}"
  delegate_to: "{{ item }}"
  loop: "{{ _swift_train_round.visits[inventory_hostname] | default([]) }}"

- name: Decide the next round  # noqa: run-once[task]
  gpufleet.metax.swift_job_supervise:
    so_far: "{{ _swift_train_round }}"
  run_once: true
  register: _swift_train_round
