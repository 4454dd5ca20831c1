---
- name: Take the containers that do not wait for each other
  ansible.builtin.include_tasks: one.yml
  vars:
    _swift_container_planner: "{{ _swift_container_one.planner }}"
    _swift_container_order: >-
      {{ _swift_container_fleet_order | default({}) | combine({'swift_container_name': _swift_container_one.name}) }}
  loop: "{{ _swift_container_whole.stages[_swift_container_stage] }}"
  loop_control:
    loop_var: _swift_container_one
