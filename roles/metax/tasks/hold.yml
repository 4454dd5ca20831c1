---
- name: Read the settings
  gpufleet.metax.metax_plan:
    role: upkeep
  register: _metax_upkeep

- name: Set or clear the hold
  gpufleet.metax.metax_hold:
    state: "{{ _metax_hold_state }}"
    who: "{{ _metax_upkeep.lease.owner }}"
    why: "{{ metax_hold_reason }}"
  register: _metax_operation
