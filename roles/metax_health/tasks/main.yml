---
- name: Check the GPUs
  gpufleet.metax.mx_smi_health:
    expected_gpus: "{{ metax_expected_gpus | default(omit, true) }}"
    timeout: "{{ metax_smi_timeout | default(omit) }}"
    fail_on: "{{ metax_health_fail_on | lower }}"
    temperature_warning: "{{ metax_health_temperature_warning }}"
    temperature_fault: "{{ metax_health_temperature_fault }}"
  register: metax_health_result
