---
# Ansible has no loop without an end. Each batch is longer than the last, so this file includes itself only rarely.
- name: Take some rounds
  ansible.builtin.include_tasks: return_round.yml
  loop: "{{ range(_metax_return.batch) | list }}"
  loop_control:
    loop_var: _metax_count

- name: Go on
  ansible.builtin.include_tasks: returns.yml
  when: _metax_return.more
