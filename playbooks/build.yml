---
- name: Build the images on the builder or, with none, on each node
  hosts: "{{ _metax_nodes_and_builder }}"
  gather_facts: false
  become: true
  ignore_unreachable: true
  vars_files: [vars/groups.yml]
  tasks:
    - name: Build and report
      ansible.builtin.import_role:
        name: gpufleet.metax.metax
        tasks_from: report_on
      vars:
        _metax_step: {role: swift_image, tasks_from: build_only}
