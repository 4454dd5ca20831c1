---
- name: Pull with the logins in place
  vars:
    _swift_image_access: "{{ _swift_image_transfer.access }}"
    _swift_image_trust: "{{ _swift_image_transfer.trust }}"
  block:
    - name: Lay out the logins
      ansible.builtin.include_tasks: access.yml
      when: _swift_image_transfer.private

    - name: Check the free space and pull the image
      gpufleet.metax.metax_step:
        step: "{{ _swift_image_transfer.step }}"
      environment:
        DOCKER_CONFIG: "{{ _swift_image_access.folder if _swift_image_transfer.private else '' }}"
      timeout: "{{ _swift_image_transfer.timeout + 300 }}"
      throttle: "{{ _swift_image_transfer.parallel }}"
  always:
    - name: Clean up
      ansible.builtin.import_tasks: forget.yml
      when: _swift_image_transfer.private
