---
- name: Build the image
  ansible.builtin.import_tasks: main.yml

- name: Publish the image
  ansible.builtin.include_tasks: publish.yml
  vars:
    _swift_image_transfer: "{{ _swift_image_plan.publish }}"
  when: _swift_image_plan.fingerprint is truthy and not ansible_check_mode

- name: Tell the nodes and the table about it
  ansible.builtin.set_fact:
    _swift_image_orders_done: >-
      {{ _swift_image_orders_done | default({})
         | combine({'images': {_swift_image_plan.reference: _swift_image_plan.fingerprint}}, recursive=true) }}
