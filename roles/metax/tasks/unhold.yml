---
- name: Read the settings
  gpufleet.metax.metax_plan:
    role: hold
  register: _metax_plan

- name: Clear the hold
  gpufleet.metax.metax_step:
    step: "{{ _metax_plan.absent }}"
