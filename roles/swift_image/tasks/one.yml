---
- name: Probe the container's image afresh and decide
  gpufleet.metax.metax_plan:
    role: swift_image
    order: "{{ _swift_image_order }}"
  register: _swift_image_plan

- name: Get the image and tag it
  ansible.builtin.include_tasks: apply.yml
  when: _swift_image_plan.work | length > 0 and not ansible_check_mode
