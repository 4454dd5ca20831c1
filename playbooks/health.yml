---
- name: Check the GPUs
  hosts: "{{ _metax_nodes }}"
  gather_facts: false
  become: true
  ignore_unreachable: true
  vars_files: [vars/groups.yml]
  tasks:
    - name: Check and report
      ansible.builtin.import_role:
        name: gpufleet.metax.metax
        tasks_from: report_on
      vars:
        _metax_step: {role: metax_health}
        _metax_grouped: true
