---
- name: Bring the packages and installers
  ansible.builtin.include_tasks: install.yml
  when: _metax_driver_plan.install is defined

- name: Install from files, rebuild the module, hold the packages, write the options
  gpufleet.metax.metax_step:
    step: "{{ _metax_driver_plan.setup }}"

# The packages install without error even when they could build no module.
- name: See what that brought
  gpufleet.metax.metax_plan:
    role: metax_driver
  register: _metax_driver_plan

- name: Load the driver
  ansible.builtin.include_tasks: load.yml
  when: _metax_driver_plan.work | length > 0
