---
- name: Look at everything
  gpufleet.metax.metax_plan:
    role: status
    may_ask_fleet: true
  register: _metax_plan

- name: Adopt the fleet's revision of the recipes
  ansible.builtin.include_tasks: status_in_fleet.yml
  when: _metax_plan.unasked is defined
