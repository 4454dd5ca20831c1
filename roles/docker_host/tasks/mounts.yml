---
- name: Make the folder of Docker's drop-ins
  ansible.builtin.file:
    path: "{{ _docker_host_plan.mounts.path | dirname }}"
    state: directory
    mode: "0755"

- name: Write the drop-in
  ansible.builtin.copy:
    content: "{{ _docker_host_plan.mounts.text }}"
    dest: "{{ _docker_host_plan.mounts.path }}"
    mode: "0644"
  when: _docker_host_plan.mounts.text | length > 0

- name: Remove the drop-in
  ansible.builtin.file:
    path: "{{ _docker_host_plan.mounts.path }}"
    state: absent
  when: _docker_host_plan.mounts.text | length == 0

- name: Have systemd read its files again, which restarts nothing
  ansible.builtin.systemd_service:
    daemon_reload: true
  timeout: 120
