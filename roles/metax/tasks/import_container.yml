---
- name: Read the container and work out its inventory
  gpufleet.metax.metax_plan:
    role: import
