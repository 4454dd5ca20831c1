---
- name: Ask for the job
  gpufleet.metax.swift_job_search:
    step: ask
  register: _swift_train_found

- name: Find the job's nodes  # noqa: run-once[task]
  gpufleet.metax.swift_job_search:
    step: locate
  run_once: true
  register: _swift_train_located

- name: Work on the job's nodes
  ansible.builtin.include_tasks: act.yml
  when: inventory_hostname in _swift_train_located.nodes and not _swift_train_located.supervises

- name: Supervise the job
  ansible.builtin.include_tasks: supervise.yml
  when: inventory_hostname in _swift_train_located.nodes and _swift_train_located.supervises

- name: Say how it went
  gpufleet.metax.metax_report:
    subject: job
  register: swift_train_result
