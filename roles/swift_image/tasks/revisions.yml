---
- name: See which nodes are yet to be asked
  gpufleet.metax.swift_revisions:
  register: _swift_image_fleet

- name: Ask the fleet
  ansible.builtin.import_role:
    name: gpufleet.metax.metax
    tasks_from: ask_fleet
  vars:
    _metax_unasked: "{{ _swift_image_fleet.unasked }}"

- name: Give each node its revision
  gpufleet.metax.swift_revisions:
  register: _swift_image_fleet
