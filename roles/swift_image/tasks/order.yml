---
- name: Build the image
  ansible.builtin.import_tasks: main.yml

- name: Publish the image
  ansible.builtin.include_tasks: publish.yml
  vars:
    _swift_image_transfer: "{{ _swift_image_plan.publish }}"
  when: _swift_image_plan.fingerprint is truthy and not ansible_check_mode
