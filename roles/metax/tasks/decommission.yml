---
- name: Read the settings
  gpufleet.metax.metax_plan:
    role: upkeep
  register: _metax_upkeep

- name: Insist on names
  ansible.builtin.fail:
    msg: >-
      metax_decommission_hosts must name hosts of this run, and nothing was changed.
      Write it like -e metax_decommission_hosts={{ inventory_hostname }}.
  when: _metax_upkeep.decommission is falsy or _metax_upkeep.decommission is not subset(ansible_play_hosts_all)

- name: Decommission a named host
  when: inventory_hostname in _metax_upkeep.decommission
  block:
    - name: Save the audit log and the serial numbers
      ansible.builtin.import_tasks: support_bundle.yml

    - name: Remove our containers, images and state
      ansible.builtin.include_tasks: prune.yml
      vars:
        _metax_everything: true
