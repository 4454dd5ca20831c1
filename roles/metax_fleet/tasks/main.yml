---
- name: Check the settings of every role
  gpufleet.metax.metax_plan:

- name: Reach the node
  ansible.builtin.ping:
  register: _metax_fleet_contact

- name: Leave an unreachable node to the report
  ansible.builtin.fail:
    msg: The node cannot be reached.
  when: _metax_fleet_contact is unreachable
