---
# _metax_rolling has the playbook's purpose, the roles that make its change, and those that take it back.
- name: See whether to return to deferred nodes  # noqa: run-once[task]
  gpufleet.metax.metax_return:
    purpose: "{{ _metax_rolling.purpose }}"
  run_once: true
  register: _metax_return

- name: Return to them
  ansible.builtin.include_tasks: returns.yml
  when: _metax_return.more
