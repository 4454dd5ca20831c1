---
- name: Check the GPUs
  gpufleet.metax.metax_plan:
    role: metax_health
  register: metax_health_result
