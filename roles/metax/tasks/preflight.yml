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

- name: Describe the node for bundle.yml
  gpufleet.metax.metax_offline_node: {step: describe}
  when: metax_offline_systems is truthy and _metax_has_gpus | default(true) and not ansible_check_mode

- name: Look for obstacles
  gpufleet.metax.metax_plan:
    role: preflight
    order:
      has_gpus: "{{ _metax_has_gpus | default(true) }}"
      orders: "{{ _swift_image_orders if _metax_builds | default(false) and metax_offline_bundle is falsy else [] }}"
  register: _metax_plan

- name: Try each address that site.yml would need
  gpufleet.metax.metax_reach:
    plan: "{{ _metax_plan }}"

- name: Check the offline bundle
  ansible.builtin.include_tasks: offline.yml
  when: metax_offline_bundle is truthy
