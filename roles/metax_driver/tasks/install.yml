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
  loop: "{{ _metax_driver_plan.send | default([]) | rejectattr('remote') | list }}"

- name: Have the node fetch the installers
  ansible.builtin.get_url:
    url: "{{ item.src }}"
    dest: /var/lib/metax-fleet/drivers/incoming/{{ item.name }}
    checksum: sha256:{{ item.sha256 }}
    mode: "0644"
  loop: "{{ _metax_driver_plan.send | default([]) | selectattr('remote') | list }}"
  timeout: "{{ _metax_driver_plan.install.arguments.timeout }}"
