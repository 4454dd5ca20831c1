---
- name: Check the settings of every role
  gpufleet.metax.metax_plan:
