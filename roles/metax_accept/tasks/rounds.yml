---
# Ansible has no loop without an end. Each batch is longer than the last, so this file includes itself only rarely.
- name: Take some rounds
  ansible.builtin.include_tasks: round.yml
  loop: "{{ range(_metax_accept_round.batch) | list }}"
  loop_control:
    loop_var: _metax_accept_count

- name: Go on
  ansible.builtin.include_tasks: rounds.yml
  when: _metax_accept_round.more
