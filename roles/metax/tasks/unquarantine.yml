---
- name: Read the settings, and apply the site's own rules
  gpufleet.metax.metax_plan:
    role: unquarantine
  register: _metax_plan

- name: Clear the quarantine of a healthy node
  gpufleet.metax.metax_step:
    step: "{{ _metax_plan.step }}"
