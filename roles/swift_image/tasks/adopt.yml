---
- name: Ask the fleet
  ansible.builtin.import_role:
    name: gpufleet.metax.metax
    tasks_from: ask_fleet
  vars:
    _metax_unasked: "{{ _swift_image_plan.unasked }}"

- name: Decide with what the fleet has
  gpufleet.metax.metax_plan:
    role: swift_image
    order: "{{ _swift_image_order | default({}) }}"
  register: _swift_image_plan
