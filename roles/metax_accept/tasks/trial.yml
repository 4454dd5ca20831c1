---
- name: Begin the acceptance  # noqa: run-once[task]
  gpufleet.metax.metax_accept:
  run_once: true
  register: _metax_accept_round

- name: Take its rounds
  ansible.builtin.include_tasks: rounds.yml
  when: _metax_accept_round.more
