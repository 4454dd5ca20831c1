---
- name: Restore the previous container, and reject the release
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
        _metax_step: {role: swift_container, tasks_from: rollback}
