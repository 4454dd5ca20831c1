---
- name: Remove the logins
  ansible.builtin.file:
    path: "{{ _swift_image_access.folder }}"
    state: absent
  changed_when: false
