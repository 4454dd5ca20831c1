---
- name: Install the repository, the headers and a first driver
  gpufleet.metax.metax_step:
    step: "{{ _metax_driver_plan.install }}"

- name: Make room for the installers
  ansible.builtin.file:
    path: /var/lib/metax-fleet/drivers/incoming
    state: directory
    mode: "0755"
  when: _metax_driver_plan.send | default([]) | length > 0

- name: Send the installers from the controller
  ansible.builtin.copy:
    src: "{{ item.src }}"
    dest: /var/lib/metax-fleet/drivers/incoming/{{ item.name }}
    mode: "0644"
  loop: "{{ _metax_driver_plan.send | default([]) }}"

- name: Have the node fetch the installers
  gpufleet.metax.metax_step:
    step: "{{ _metax_driver_plan.download }}"
  when: _metax_driver_plan.download is defined

- name: Bring the installers from the offline bundle
  gpufleet.metax.metax_offline_take:
    part: "{{ _metax_driver_plan.bring }}"
    to: /var/lib/metax-fleet/drivers/incoming
  when: _metax_driver_plan.bring is defined
