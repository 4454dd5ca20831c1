---
- name: Keep the failure for the table
  ansible.builtin.set_fact:
    _metax_failed_task: "{{ ansible_failed_task.name }}"
