---
- name: Change the monitor
  gpufleet.metax.metax_step:
    step: "{{ _metax_monitor_plan.step }}"
  timeout: 1500
