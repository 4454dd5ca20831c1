---
- name: Ask the shell for the node's Python
  ansible.builtin.raw: "{{ ansible_python_interpreter | default(none) | gpufleet.metax.python_question }}"
  become: false
  check_mode: false
  changed_when: false
  timeout: 120
  register: _metax_python

- name: Stop where no module can run
  ansible.builtin.fail:
    msg: "{{ _metax_obstacle }}"
  vars:
    _metax_obstacle: "{{ _metax_python.stdout | gpufleet.metax.python_obstacle(ansible_version.full) }}"
  when: _metax_python is reachable and _metax_obstacle | length > 0

- name: Look for obstacles
  gpufleet.metax.metax_plan:
    role: preflight
