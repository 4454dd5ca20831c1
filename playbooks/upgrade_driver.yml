---
- name: Change the driver, its parameters or the running Docker on idle nodes
  hosts: "{{ _metax_nodes }}"
  strategy: linear
  gather_facts: false
  become: true
  ignore_unreachable: true
  vars_files: [vars/groups.yml]
  tasks:
    - name: Do the work, and keep a failure for the table
      block:
        - name: Change the driver
          ansible.builtin.import_role:
            name: gpufleet.metax.metax_driver
            tasks_from: upgrade
      rescue:
        - name: Record the failure
          ansible.builtin.import_role:
            name: gpufleet.metax.metax
            tasks_from: record_failure

    - name: Return to deferred nodes
      ansible.builtin.import_role:
        name: gpufleet.metax.metax
        tasks_from: return
      vars:
        _metax_rolling:
          purpose: driver
          change: [{role: metax_driver, tasks: upgrade}]
          back: [{role: metax_driver, tasks: upgrade}]

    - name: Report
      ansible.builtin.import_role:
        name: gpufleet.metax.metax
        tasks_from: report
