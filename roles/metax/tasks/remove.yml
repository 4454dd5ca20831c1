---
# A file of its own, since a skipped task would overwrite what check mode has to report.
- name: Remove what may go
  gpufleet.metax.swift_prune:
  register: _metax_operation
