---
- name: Look at everything
  gpufleet.metax.metax_plan:
    role: status
  register: _metax_survey
