---
- name: See what the node has and offers
  gpufleet.metax.metax_plan:
    role: train
    order: "{{ _swift_train_located.orders[inventory_hostname] }}"
  register: _swift_train_plan

- name: Decide for all nodes  # noqa: run-once[task]
  gpufleet.metax.swift_job_step:
    step: decide
  run_once: true
  register: _swift_train_job

- name: Accept the nodes first
  ansible.builtin.include_tasks: accept.yml
  when: _swift_train_job.tests | default(false)

- name: Act on the job and follow it
  ansible.builtin.include_tasks: job.yml
  when: _swift_train_job.go

- name: Fail with the reason for not starting
  ansible.builtin.fail:
    msg: "{{ _swift_train_job.rows[inventory_hostname][0].reason }}"
  when: not _swift_train_job.go and _swift_train_job.rows[inventory_hostname][0].state == 'failed'
