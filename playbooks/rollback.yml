---
- name: Restore the previous container, and reject the release
  hosts: "{{ _metax_nodes }}"
  strategy: linear
  gather_facts: false
  become: true
  ignore_unreachable: true
  vars_files: [vars/groups.yml]
  tasks:
    - name: Do the work, and keep a failure for the table
      block:
        - name: Roll back
          ansible.builtin.import_role:
            name: gpufleet.metax.swift_container
            tasks_from: rollback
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
        _metax_together: true
