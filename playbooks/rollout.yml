---
- name: Stage the image everywhere, then switch the idle nodes that differ
  hosts: "{{ _metax_nodes }}"
  strategy: linear
  gather_facts: false
  become: true
  ignore_unreachable: true
  vars_files: [vars/groups.yml]
  tasks:
    - name: Stage and switch
      block:
        - name: Ask the node once, for all the roles
          gpufleet.metax.metax_plan:
            role: survey
            order: {roles: [swift_image, swift_assets, swift_container]}

        - name: Bring the image to the node
          ansible.builtin.import_role:
            name: gpufleet.metax.swift_image
            rolespec_validate: false
          tags: [image]

        - name: Bring the models and datasets to the node
          ansible.builtin.include_role:
            name: gpufleet.metax.swift_assets
            rolespec_validate: false
            apply: {tags: [assets]}
          vars:
            # A name would move on all idle nodes at once, and no job should be interrupted for it.
            _swift_assets_keeps_names: true
          when: _metax_has_assets
          tags: [assets]

        - name: Launch or switch the container
          ansible.builtin.import_role:
            name: gpufleet.metax.swift_container
            rolespec_validate: false
          tags: [container]
      rescue:
        - name: Record the failure
          ansible.builtin.import_role:
            name: gpufleet.metax.metax
            tasks_from: record_failure
          tags: [always]

    - name: Return to deferred nodes
      ansible.builtin.import_role:
        name: gpufleet.metax.metax
        tasks_from: return
      vars:
        _metax_rolling:
          purpose: switch
          change: [{role: swift_image, tasks: main}, {role: swift_container, tasks: main}]
          back: [{role: swift_container, tasks: rollback}]
      tags: [container]

    - name: Report
      ansible.builtin.import_role:
        name: gpufleet.metax.metax
        tasks_from: report
      tags: [always]
