---
- name: Look at everything
  gpufleet.metax.metax_plan:
    role: status
