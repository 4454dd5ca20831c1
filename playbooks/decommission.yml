---
- name: Remove this collection's containers, images and state from named nodes
  hosts: "{{ _metax_nodes }}"
  strategy: linear
  gather_facts: false
  become: true
  ignore_unreachable: true
  vars_files: [vars/groups.yml]
  tasks:
    - name: Do the work, and keep a failure for the table
      block:
        - name: Remove what the collection has made
          ansible.builtin.import_role:
            name: gpufleet.metax.metax
            tasks_from: decommission
      rescue:
        - name: Record the failure
          ansible.builtin.import_role:
            name: gpufleet.metax.metax
            tasks_from: record_failure

    - name: Report
      ansible.builtin.import_role:
        name: gpufleet.metax.metax
        tasks_from: report
      vars:
        _metax_grouped: true
        _metax_together: true
