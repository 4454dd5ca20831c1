---
- name: Ask the fleet
  ansible.builtin.import_tasks: ask_fleet.yml
  vars:
    _metax_unasked: "{{ _metax_plan.unasked }}"

- name: Look again, with what the fleet has
  gpufleet.metax.metax_plan:
    role: status
