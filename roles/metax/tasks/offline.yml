---
- name: Check the offline bundle's files, if the controller has them
  gpufleet.metax.metax_offline_open:
  register: _metax_offline

- name: Look for the offline bundle on the nodes
  ansible.builtin.include_tasks: offline_holder.yml
  when: _metax_offline.unasked is defined

- name: Check the node against the offline bundle
  gpufleet.metax.metax_plan:
    role: offline
    order: {changes_driver: "{{ _metax_changes_driver | default(false) }}"}

- name: Spare the play's other roles this
  ansible.builtin.set_fact:
    _metax_offline_play: "{{ ansible_play_name }}"
