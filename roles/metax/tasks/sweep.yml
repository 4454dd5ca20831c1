---
- name: Look at the node's health, quarantine and jobs
  gpufleet.metax.metax_plan:
    role: sweep
  register: _swift_train_jobs_plan  # noqa: var-naming[no-role-prefix]

- name: Put each job together from its ranks  # noqa: run-once[task]
  gpufleet.metax.swift_job_search:
    step: list
  run_once: true
