---
- name: Test the job's nodes
  ansible.builtin.include_role:
    name: gpufleet.metax.metax_accept
    tasks_from: trial

- name: Start only if all have passed  # noqa: run-once[task]
  gpufleet.metax.swift_job_step:
    step: admit
  run_once: true
  register: _swift_train_job
