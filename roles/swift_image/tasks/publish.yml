---
- name: Push with the logins in place
  when: _swift_image_transfer.name is truthy
  vars:
    _swift_image_access: "{{ _swift_image_transfer.access }}"
    _swift_image_trust: "{{ _swift_image_transfer.trust }}"
  block:
    - name: Lay out the logins
      ansible.builtin.import_tasks: access.yml

    - name: Give the image its name in the registry
      community.docker.docker_image_tag:
        name: "{{ _swift_image_plan.reference }}"
        repository: ["{{ _swift_image_transfer.name }}"]
        existing_images: overwrite

    - name: Push the layers that the registry lacks
      community.docker.docker_image_push:
        name: "{{ _swift_image_transfer.name }}"
        timeout: "{{ _swift_image_transfer.timeout }}"
      environment:
        DOCKER_CONFIG: "{{ _swift_image_access.folder }}"
      async: "{{ _swift_image_transfer.timeout }}"
      poll: 2
  rescue:
    - name: Explain the broken push
      ansible.builtin.fail:
        msg: >-
          {{ _swift_image_said }}.
          {{ _swift_image_ca if _swift_image_said is search('failed to authorize.*x509') else _swift_image_login }}
      vars:
        _swift_image_said: "{{ ansible_failed_result.msg }}"
        _swift_image_ca: >-
          On the containerd store, Docker trusts only the system's CAs for a registry's token service.
          Add the CA to the node's own trust store, and restart Docker when no job runs.
        _swift_image_login: Check swift_image_registry and its entry in swift_image_credentials.
  always:
    - name: Clean up
      ansible.builtin.import_tasks: forget.yml

- name: Save the archive
  gpufleet.metax.swift_image_archive:
    action: save
    reference: "{{ _swift_image_plan.reference }}"
    location: "{{ _swift_image_transfer.archives }}"
    room: "{{ _swift_image_transfer.room }}"
    timeout: "{{ _swift_image_transfer.timeout }}"
  async: "{{ _swift_image_transfer.timeout }}"
  poll: 2
  when: _swift_image_transfer.archives is truthy

# The tasks above would pass over a builder that was lost meanwhile.
- name: Prove the image
  gpufleet.metax.metax_plan:
    role: swift_image
    order: "{{ _swift_image_order }}"
    expect_done: true
