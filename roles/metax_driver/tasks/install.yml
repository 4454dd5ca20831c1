---
- name: Install the repository, the headers and the driver
  gpufleet.metax.metax_packages:
    manager: "{{ _metax_driver_plan.install.manager }}"
    repository: "{{ _metax_driver_plan.install.repository }}"
    packages: "{{ _metax_driver_plan.install.packages }}"
    forbidden: [mxgvm] # The SR-IOV driver: a host that has it may not find its GPUs.
    timeout: "{{ _metax_driver_plan.install.timeout }}"
    refresh_timeout: "{{ _metax_driver_plan.install.refresh_timeout }}"

# The packages install without error even when they could build no module.
- name: See what the packages brought
  gpufleet.metax.metax_plan:
    role: metax_driver
  register: _metax_driver_plan
