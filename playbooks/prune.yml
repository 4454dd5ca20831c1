---
- name: Remove this collection's old containers, images and build cache
  hosts: "{{ _metax_nodes_and_builder }}"
  strategy: linear
  gather_facts: false
  become: true
  ignore_unreachable: true
  vars_files: [vars/groups.yml]
  tasks:
    - name: Do the work, and keep a failure for the table
      block:
        - name: Remove what is old
          ansible.builtin.import_role:
            name: gpufleet.metax.metax
            tasks_from: prune
      rescue:
        - name: Record the failure
          ansible.builtin.import_role:
            name: gpufleet.metax.metax
            tasks_from: record_failure

    - name: Report
      ansible.builtin.import_role:
        name: gpufleet.metax.metax
        tasks_from: report
