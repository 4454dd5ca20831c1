---
- name: Keep the plan for all the containers
  ansible.builtin.set_fact:
    _swift_container_whole: "{{ _swift_container_plan }}"

# Ansible orders a loop's includes by the first host that has each item, so only a range keeps every host's order.
- name: Take the stages
  ansible.builtin.include_tasks: stage.yml
  loop: "{{ range(_swift_container_whole.stages | length) | list }}"
  loop_control:
    loop_var: _swift_container_stage

- name: Return to that plan
  ansible.builtin.set_fact:
    _swift_container_plan: "{{ _swift_container_whole }}"
