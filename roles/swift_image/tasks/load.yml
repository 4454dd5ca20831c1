---
- name: Load with the logins in place
  vars:
    _swift_image_access: "{{ _swift_image_transfer.access }}"
    _swift_image_entry: >-
      {{ swift_containers[_swift_image_transfer.container] if _swift_image_transfer.container else {} }}
    _swift_image_address: >-
      {{ (_swift_image_entry or {}).image_archive_url | default(swift_image_archive_url) | default('', true) | trim }}
  block:
    - name: Lay out the logins
      ansible.builtin.import_tasks: access.yml

    - name: Fetch, check and load the archive
      gpufleet.metax.swift_image_archive:
        action: load
        reference: "{{ _swift_image_plan.reference }}"
        location: "{{ _swift_image_transfer.location }}"
        query: "{{ _swift_image_address | urlsplit('query') }}"
        downloads: "{{ _swift_image_transfer.downloads }}"
        access: "{{ _swift_image_access.folder }}"
        room: "{{ _swift_image_transfer.room }}"
        timeout: "{{ _swift_image_transfer.timeout }}"
      async: "{{ _swift_image_transfer.timeout }}"
      poll: 2
      throttle: "{{ _swift_image_transfer.parallel }}"
  always:
    - name: Clean up
      ansible.builtin.import_tasks: forget.yml
