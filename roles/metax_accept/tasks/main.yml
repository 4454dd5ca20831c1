---
- name: Test the nodes
  ansible.builtin.import_tasks: trial.yml

- name: Say how it went
  gpufleet.metax.metax_report:
    subject: acceptance
  register: metax_accept_result
