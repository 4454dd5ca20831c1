---
- name: Probe the builder's registry and decide
  gpufleet.metax.metax_plan:
    role: registry
  register: _swift_image_registry_plan

- name: Run the registry
  ansible.builtin.include_tasks: registry.yml
  when: _swift_image_registry_plan.address is defined and not ansible_check_mode

- name: Learn which revision of the recipes the nodes keep
  ansible.builtin.include_tasks: revisions.yml
  when: _swift_image_orders | default([]) | rejectattr('swift_image_revision') | list | length > 0

- name: Build and publish each image
  ansible.builtin.include_tasks: order.yml
  loop: "{{ _swift_image_orders | default([{}]) }}"
  loop_control:
    loop_var: _swift_image_order
    index_var: _swift_image_number
    label: image {{ _swift_image_number + 1 }}
