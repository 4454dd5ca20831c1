---
- name: Check the vendor's facts on each node
  hosts: "{{ _metax_nodes }}"
  strategy: linear
  gather_facts: false
  become: true
  ignore_unreachable: true
  vars_files: [vars/groups.yml]
  tasks:
    - name: Do the work, and keep a failure for the table
      block:
        - name: Look at the node
          ansible.builtin.import_role:
            name: gpufleet.metax.metax
            tasks_from: first_day
      rescue:
        - name: Record the failure
          ansible.builtin.import_role:
            name: gpufleet.metax.metax
            tasks_from: record_failure

    - name: Report
      ansible.builtin.import_role:
        name: gpufleet.metax.metax
        tasks_from: report
