---
- name: Start the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start the scenario's nodes
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, up, "{{ molecule_scenario_directory }}/inventory"]
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
