---
- name: Bring the archive, unless the node sees the offline bundle
  gpufleet.metax.metax_offline_take:
    part: "{{ _swift_image_transfer.part }}"
    to: "{{ _swift_image_transfer.folder }}"
    in_place: true
  throttle: "{{ _swift_image_transfer.parallel }}"
  register: _swift_image_archive

- name: Check and load the archive
  gpufleet.metax.swift_image_archive:
    action: load
    reference: "{{ _swift_image_plan.reference }}"
    location: "{{ _swift_image_archive.folder }}"
    room: "{{ _swift_image_transfer.room }}"
    timeout: "{{ _swift_image_transfer.timeout }}"
  async: "{{ _swift_image_transfer.timeout }}"
  poll: 2
  throttle: "{{ _swift_image_transfer.parallel }}"

- name: Remove the node's copy of the archive
  ansible.builtin.file:
    path: "{{ _swift_image_transfer.folder }}"
    state: absent
