---
- name: Read the settings
  gpufleet.metax.metax_plan:
    role: upkeep
  register: _metax_upkeep

- name: Show, then remove
  module_defaults:
    gpufleet.metax.swift_prune:
      wanted: >-
        {{ _metax_upkeep.wanted + (_swift_image_orders | map(attribute='reference') | list
           if _metax_builds | default(false) else []) }}
      named: "{{ _metax_upkeep.named }}"
      cache_days: "{{ 0 if _metax_everything | default(false) else _metax_upkeep.cache_days }}"
      everything: "{{ _metax_everything | default(false) }}"
      gate: "{{ _metax_upkeep.gate }}"
      lease: "{{ _metax_upkeep.lease }}"
  block:
    - name: Measure
      gpufleet.metax.swift_prune:
      check_mode: true
      changed_when: ansible_check_mode and _metax_operation.changed
      register: _metax_operation

    - name: Show the sizes
      ansible.builtin.debug:
        msg: "{{ _metax_operation.details | default([]) }}"

    - name: Remove
      ansible.builtin.include_tasks: remove.yml
      when: not ansible_check_mode
