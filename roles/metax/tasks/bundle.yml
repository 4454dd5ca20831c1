---
- name: Learn the node's system
  gpufleet.metax.metax_offline_node: {step: learn}
  when: _metax_has_gpus

- name: Check what the offline bundle already holds
  gpufleet.metax.metax_offline_fill: {step: mend}
  when: _metax_makes

- name: Work out what the node needs
  gpufleet.metax.metax_offline_node: {step: need}
  when: _metax_has_gpus

# This machine's own Docker is its owner's business.
- name: Install or adopt Docker on the maker
  ansible.builtin.include_role:
    name: gpufleet.metax.docker_host
    rolespec_validate: false
  vars:
    docker_host_buildx: true
  when: _metax_makes and inventory_hostname != 'localhost'

- name: List what is to be fetched
  gpufleet.metax.metax_offline_fill: {step: list}
  register: _metax_contents
  when: _metax_makes

- name: Add the controller's part and the packages
  gpufleet.metax.metax_offline_fill: {step: pack}
  when: _metax_makes and not ansible_check_mode

- name: Add each image
  ansible.builtin.include_tasks: bundle_image.yml
  loop: "{{ _metax_contents.images if _metax_makes and not ansible_check_mode else [] }}"
  loop_control:
    loop_var: _metax_image
    label: "{{ _metax_image.reference }}"

- name: Add the node's assets and installers
  gpufleet.metax.metax_offline_node: {step: fetch}
  when: _metax_has_gpus and not ansible_check_mode

- name: Say what the offline bundle holds
  gpufleet.metax.metax_offline_fill: {step: close}
  when: _metax_makes

- name: Say whether that is all that the node needs
  gpufleet.metax.metax_offline_node: {step: judge}
  when: _metax_has_gpus
