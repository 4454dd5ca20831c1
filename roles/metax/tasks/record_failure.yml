---
- name: Keep the failure for the table
  ansible.builtin.set_fact:
    _metax_failure:
      msg: >-
        {{ (ansible_failed_result.results | default([]) | select('failed') | first | default(ansible_failed_result)).msg
           | default(ansible_failed_task.name ~ ' failed') }}
      lost: "{{ ansible_failed_result.lost | default(false) }}"
      told: "{{ ansible_failed_result.notices is defined or ansible_failed_result.outcome is defined }}"
