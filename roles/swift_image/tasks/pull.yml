---
- name: Pull with the logins in place
  vars:
    _swift_image_access: "{{ _swift_image_transfer.access }}"
    _swift_image_trust: "{{ _swift_image_transfer.trust }}"
  environment:
    DOCKER_CONFIG: "{{ _swift_image_access.folder if _swift_image_transfer.private else '' }}"
  block:
    - name: Lay out the logins
      ansible.builtin.import_tasks: access.yml
      when: _swift_image_transfer.private

    - name: Check the registry and the free space
      gpufleet.metax.swift_image_room:
        name: "{{ _swift_image_transfer.name }}"
        room: "{{ _swift_image_transfer.room }}"
      register: _swift_image_room

    - name: Pull, or say how to go on
      when: _swift_image_room is reachable
      block:
        # Docker retries a broken layer by itself, and keeps the finished ones.
        - name: Pull the image
          community.docker.docker_image_pull:
            name: "{{ _swift_image_transfer.name }}"
          timeout: "{{ _swift_image_transfer.timeout }}"
          throttle: "{{ _swift_image_transfer.parallel }}"
      rescue:
        - name: Explain the broken pull
          ansible.builtin.fail:
            msg: "{{ ansible_failed_result.msg }}. Check the registry and run this again; no container was touched."
  always:
    - name: Clean up
      ansible.builtin.import_tasks: forget.yml
      when: _swift_image_transfer.private
