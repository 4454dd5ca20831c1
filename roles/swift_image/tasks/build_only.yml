---
- name: Write the context on the controller
  gpufleet.metax.swift_build_context:
    folder: "{{ swift_image_context_folder }}"
  when: swift_image_context_folder is truthy

- name: Build
  when: swift_image_context_folder is falsy and swift_image_builder in [none, '', inventory_hostname]
  block:
    - name: Install or adopt Docker
      ansible.builtin.include_role:
        name: gpufleet.metax.docker_host
        rolespec_validate: false

    - name: Build for the fleet
      ansible.builtin.include_tasks: builder.yml
      when: swift_image_builder is truthy

    - name: Build for this node
      ansible.builtin.include_tasks: main.yml
      when: swift_image_builder is falsy
