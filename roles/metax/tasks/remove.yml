---
- name: Measure
  gpufleet.metax.metax_step:
    step: "{{ _metax_plan.step }}"
  check_mode: true
  changed_when: ansible_check_mode and _metax_sizes.changed
  register: _metax_sizes

- name: Show the sizes
  ansible.builtin.debug:
    msg: "{{ _metax_sizes.details | default([]) }}"

- name: Remove what may go
  gpufleet.metax.metax_step:
    step: "{{ _metax_plan.step }}"
  when: not ansible_check_mode
