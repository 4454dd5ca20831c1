---
- name: Check the vendor's facts
  gpufleet.metax.metax_plan:
    role: first_day
  register: _metax_plan

- name: Save the verdicts and the raw output on the controller
  gpufleet.metax.metax_support_bundle:
    folder: "{{ metax_bundle_folder }}"
    timeout: "{{ metax_smi_timeout }}"
    more: "{{ _metax_plan.files }}"
  when: not ansible_check_mode
