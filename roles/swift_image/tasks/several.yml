---
- name: Keep the plan for all the images
  ansible.builtin.set_fact:
    _swift_image_whole: "{{ _swift_image_plan }}"

- name: Take the images
  ansible.builtin.include_tasks: one.yml
  vars:
    _swift_image_order: {swift_container_name: "{{ _swift_image_container }}"}
  loop: "{{ _swift_image_whole.containers }}"
  loop_control:
    loop_var: _swift_image_container

- name: Return to that plan
  ansible.builtin.set_fact:
    _swift_image_plan: "{{ _swift_image_whole }}"
