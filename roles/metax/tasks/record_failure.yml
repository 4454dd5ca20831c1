---
- name: Keep the failure for the table
  gpufleet.metax.metax_report:
    rescue: true
