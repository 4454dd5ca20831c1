---
- name: Start the node's rank
  gpufleet.metax.swift_job_step:
    step: start
  register: _swift_train_started
  when: inventory_hostname in _swift_train_job.launches

- name: Have the job save a checkpoint
  gpufleet.metax.swift_job_step:
    step: save
  register: _swift_train_saved
  when: _swift_train_plan.action in ['save', 'stop'] and _swift_train_plan.save is not none

- name: Stop the job's processes
  gpufleet.metax.swift_job_step:
    step: stop
  register: _swift_train_stopped
  when: _swift_train_plan.action == 'stop'

- name: Watch the job
  gpufleet.metax.swift_job_step:
    step: watch
  register: _swift_train_seen

- name: Fetch the rank's whole log
  gpufleet.metax.swift_job_step:
    step: fetch
  when: _swift_train_plan.action == 'logs'

- name: Judge the job  # noqa: run-once[task]
  gpufleet.metax.swift_job_step:
    step: judge
  run_once: true
  register: _swift_train_verdict

- name: Stop a rank whose peer failed to start
  gpufleet.metax.swift_job_step:
    step: stop
  when: inventory_hostname in _swift_train_verdict.stop

- name: Save the logs and mx-smi's output of a hung job
  gpufleet.metax.metax_support_bundle:
    folder: "{{ metax_bundle_folder | default('support-bundles') }}"
    more: {job.log: "{{ _swift_train_seen.rank.tail }}"}
  when: _swift_train_verdict.verdict.state == 'stalled' and _swift_train_plan.action != 'logs'

- name: Fail with the job
  ansible.builtin.fail:
    msg: "{{ _swift_train_verdict.rows[inventory_hostname][0].reason }}"
  when: _swift_train_verdict.rows[inventory_hostname][0].state == 'failed'
