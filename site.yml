---
- name: Take MetaX hosts to a running, verified Swift container
  ansible.builtin.import_playbook: playbooks/site.yml
