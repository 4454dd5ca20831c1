---
- name: List what would stand in the way of site.yml
  hosts: "{{ _metax_nodes_and_builder }}"
  strategy: linear
  gather_facts: false
  become: true
  ignore_unreachable: true
  vars_files: [vars/groups.yml]
  tasks:
    - name: Do the work, and keep a failure for the table
      block:
        - name: Look for obstacles
          ansible.builtin.import_role:
            name: gpufleet.metax.metax
            tasks_from: preflight
          when: _metax_has_gpus or not _metax_is_offline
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
