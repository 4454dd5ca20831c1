---
- name: Stop the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove the nodes, and keep the images for the next scenario
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, down, --keep-images]
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
