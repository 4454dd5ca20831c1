---
- name: Remove this collection's old containers, images and build cache
  hosts: "{{ _metax_nodes_and_builder }}"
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
        _metax_step: {role: metax, tasks_from: prune}
