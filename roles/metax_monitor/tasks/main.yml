---
- name: Probe the monitor and decide
  gpufleet.metax.metax_plan:
    role: metax_monitor
  register: _metax_monitor_plan

- name: Install, renew or remove the monitor
  ansible.builtin.include_tasks: apply.yml
  when: _metax_monitor_plan.work | length > 0 and not ansible_check_mode

- name: Say how it went
  gpufleet.metax.metax_report:
    subject: "{{ _metax_monitor_plan.subject }}"
  register: metax_monitor_result
