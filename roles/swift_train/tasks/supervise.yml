---
- name: Read the supervisor's settings  # noqa: run-once[task]
  gpufleet.metax.swift_job_supervise:
  run_once: true
  register: _swift_train_round

- name: Supervise
  ansible.builtin.include_tasks: rounds.yml
  when: _swift_train_round.more
