---
- name: Look at the node's jobs
  gpufleet.metax.metax_plan:
    role: jobs
  register: _swift_train_jobs_plan

- name: Put each job together from its ranks  # noqa: run-once[task]
  gpufleet.metax.swift_job_search:
    step: list
  run_once: true
