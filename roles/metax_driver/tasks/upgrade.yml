---
- name: Probe the driver and decide
  gpufleet.metax.metax_plan:
    role: upgrade
  register: _metax_driver_plan

- name: Bring the repository, the headers and the installers
  ansible.builtin.include_tasks: install.yml
  when: _metax_driver_plan.install is defined and not ansible_check_mode

- name: Fetch the new release and keep the old one
  gpufleet.metax.metax_driver_change:
    action: prepare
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
  register: _metax_driver_prepared
  when: _metax_driver_plan.install is defined and not ansible_check_mode

- name: Roll the change out
  ansible.builtin.include_role:
    name: gpufleet.metax.metax
    tasks_from: rollout
  vars:
    _metax_work: "{{ _metax_driver_plan.turn }}"
    _metax_turn_tasks: "{{ ansible_parent_role_paths[0] }}/tasks/turn.yml"
  when: _metax_driver_plan.turn is defined and _metax_driver_prepared.outcome | default('passed') == 'passed'
