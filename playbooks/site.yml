---
# The first role checks every setting at once, so the others skip Ansible's own validation.
# Failures are rescued and lost nodes kept, because Ansible would otherwise end the run before the table.
# Each play names its strategy: under a site's `free`, every node would be its own canary.
- name: Take MetaX nodes to a running, verified ms-swift container
  hosts: "{{ _metax_nodes_and_builder }}"
  strategy: linear
  gather_facts: false
  become: true
  ignore_unreachable: true
  vars_files: [vars/groups.yml]
  vars:
    # A restart that moves Docker's store would hide whatever is made before it.
    _metax_may_store: "{{ not _docker_host_plan.store_will_move | default(false) }}"
  tasks:
    - name: Converge the node
      block:
        - name: Check the settings
          ansible.builtin.import_role:
            name: gpufleet.metax.metax
            rolespec_validate: false
          tags: [always]
        - name: Ask the node once, for all the roles
          gpufleet.metax.metax_plan:
            role: survey
            order:
              roles:
                [metax_driver, docker_host, swift_image, swift_assets, swift_container, metax_monitor, metax_health]
          when: _metax_has_gpus
        - name: Install or adopt the driver
          ansible.builtin.import_role:
            name: gpufleet.metax.metax_driver
            rolespec_validate: false
          when: _metax_has_gpus
          tags: [driver]
        - name: Install or adopt Docker
          ansible.builtin.import_role:
            name: gpufleet.metax.docker_host
            rolespec_validate: false
          when: _metax_has_gpus or not _metax_is_offline
          tags: [docker]
        - name: Build and publish the images
          ansible.builtin.include_role:
            name: gpufleet.metax.swift_image
            tasks_from: builder
            apply: {tags: [image]}
          when: _metax_builds and _metax_may_store and not _metax_is_offline
          tags: [image]
        - name: Bring the image to the node
          ansible.builtin.import_role:
            name: gpufleet.metax.swift_image
            rolespec_validate: false
          when: _metax_has_gpus and _metax_may_store
          tags: [image]
        - name: Bring the models and datasets to the node
          ansible.builtin.include_role:
            name: gpufleet.metax.swift_assets
            rolespec_validate: false
            apply: {tags: [assets]}
          when: _metax_has_gpus and _metax_has_assets
          tags: [assets]
        - name: Launch or switch the container
          ansible.builtin.import_role:
            name: gpufleet.metax.swift_container
            rolespec_validate: false
          when: _metax_has_gpus and _metax_may_store
          tags: [container]
        - name: Install or remove the monitor
          ansible.builtin.import_role:
            name: gpufleet.metax.metax_monitor
            rolespec_validate: false
          when: _metax_has_gpus
          tags: [monitor]
        - name: Check the GPUs, unless their driver is only planned
          ansible.builtin.import_role:
            name: gpufleet.metax.metax_health
            rolespec_validate: false
          when: _metax_has_gpus and not (ansible_check_mode and _metax_driver_plan.load | default(false))
          tags: [health]
      rescue:
        - name: Record the failure
          ansible.builtin.import_role:
            name: gpufleet.metax.metax
            tasks_from: record_failure
          tags: [always]

    - name: Report
      ansible.builtin.import_role:
        name: gpufleet.metax.metax
        tasks_from: report
      tags: [always]
