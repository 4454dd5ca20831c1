---
- name: Build the images on the builder or, with none, on each node
  hosts: "{{ _metax_nodes_and_builder }}"
  strategy: linear
  gather_facts: false
  become: true
  ignore_unreachable: true
  vars_files: [vars/groups.yml]
  vars:
    # A build takes nothing from a bundle.
    _metax_fills_bundle: true
    _metax_offline_play: "{{ ansible_play_name }}"
  tasks:
    - name: Do the work, and keep a failure for the table
      block:
        - name: Build the images
          ansible.builtin.import_role:
            name: gpufleet.metax.swift_image
            tasks_from: build_only
      rescue:
        - name: Record the failure
          ansible.builtin.import_role:
            name: gpufleet.metax.metax
            tasks_from: record_failure

    - name: Report
      ansible.builtin.import_role:
        name: gpufleet.metax.metax
        tasks_from: report
