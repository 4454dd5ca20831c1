---
- name: Run the site's command on idle nodes, and reboot them if asked to
  hosts: "{{ _metax_nodes }}"
  strategy: linear
  gather_facts: false
  become: true
  ignore_unreachable: true
  vars_files: [vars/groups.yml]
  tasks:
    - name: Do the work, and keep a failure for the table
      block:
        - name: Maintain the node
          ansible.builtin.import_role:
            name: gpufleet.metax.metax
            tasks_from: maintain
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
          purpose: maintenance
          change: [{role: metax, tasks: maintain}]
          back: []

    - name: Report
      ansible.builtin.import_role:
        name: gpufleet.metax.metax
        tasks_from: report
