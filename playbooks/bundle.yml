---
- name: Fill a folder with all that a site without a network needs
  hosts: "{{ _metax_nodes_and_builder }}:localhost"
  strategy: linear
  gather_facts: false
  become: true
  ignore_unreachable: true
  vars_files: [vars/groups.yml]
  vars:
    # The roles that build the images take nothing from the bundle, and need not check it.
    _metax_fills_bundle: true
    _metax_offline_play: "{{ ansible_play_name }}"
    _metax_makes: "{{ inventory_hostname == metax_offline_maker }}"
  tasks:
    - name: Do the work, and keep a failure for the table
      block:
        - name: Fill the offline bundle
          ansible.builtin.import_role:
            name: gpufleet.metax.metax
            tasks_from: bundle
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
        # So that a next command keeps the maker within its limit.
        _metax_together: true
        _metax_rows: "{{ ansible_play_hosts_all | select('in', groups.metax_gpu + [metax_offline_maker]) | list }}"
