---
- name: Change the driver, verify it, and restore the old one on failure
  gpufleet.metax.metax_driver_change:
    action: change
    name: "{{ _metax_driver_plan.change.name }}"
    driver: "{{ _metax_driver_plan.change.driver }}"
    agents: "{{ _metax_driver_plan.change.agents }}"
    agent_containers: "{{ _metax_driver_plan.change.agent_containers }}"
    one_way: "{{ _metax_driver_plan.change.one_way }}"
    reboot: "{{ _metax_driver_plan.change.reboot }}"
    reboot_timeout: "{{ _metax_driver_plan.change.reboot_timeout }}"
    verify: "{{ _metax_driver_plan.change.verify }}"
    gate: "{{ _metax_driver_plan.change.gate }}"
    lease: "{{ _metax_driver_plan.change.lease }}"
    hooks: "{{ _metax_driver_plan.change.hooks }}"
    health: "{{ _metax_driver_plan.change.health }}"
  register: _metax_turn  # noqa: var-naming[no-role-prefix]
