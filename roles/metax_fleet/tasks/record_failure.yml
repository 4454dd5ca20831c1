---
- name: Keep the failure for the table
  ansible.builtin.set_fact:
    _metax_fleet_failure: "{{ ansible_failed_result.msg | default(ansible_failed_task.name ~ ' failed') }}"

# A node that is lost on the way fails a later task for want of a result. This tells the two apart.
- name: Ask whether the node is still there
  ansible.builtin.raw: "true"
  become: false
  check_mode: false
  changed_when: false
  register: _metax_fleet_last_contact
  when: _metax_fleet_contact is defined and _metax_fleet_contact is reachable
