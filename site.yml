---
- name: Take MetaX nodes to a running, verified ms-swift container
  ansible.builtin.import_playbook: playbooks/site.yml
