---
- name: Build or pull the image
  ansible.builtin.include_role:
    name: gpufleet.metax.swift_image
    rolespec_validate: false
  vars:
    _swift_image_order: "{{ _metax_image.order }}"

- name: Save it into the offline bundle
  gpufleet.metax.metax_offline_fill:
    step: image
    reference: "{{ _metax_image.reference }}"
