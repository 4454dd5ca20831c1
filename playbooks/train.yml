---
- name: Start, watch, stop or resume a job on the chosen nodes
  hosts: "{{ _metax_nodes }}"
  gather_facts: false
  become: true
  ignore_unreachable: true
  vars_files: [vars/groups.yml]
  tasks:
    - name: Act and report
      ansible.builtin.import_role:
        name: gpufleet.metax.metax
        tasks_from: report_on
      vars:
        _metax_step: {role: swift_train}
        _metax_grouped: true
