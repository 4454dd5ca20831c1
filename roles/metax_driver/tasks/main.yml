---
- name: Probe the driver and decide
  gpufleet.metax.metax_plan:
    role: metax_driver
  register: _metax_driver_plan

- name: Install the driver
  ansible.builtin.include_tasks: install.yml
  when: _metax_driver_plan.install is defined and not ansible_check_mode

- name: Load the driver
  ansible.builtin.include_tasks: load.yml
  when: _metax_driver_plan.work | length > 0 and not ansible_check_mode
