---
# The frame of a playbook with one step. A failure is rescued, or Ansible could end the run before the table.
- name: Take the step
  block:
    - name: Check the settings
      ansible.builtin.import_tasks: main.yml
    - name: Run {{ _metax_step.tasks_from | default(_metax_step.role) }}
      ansible.builtin.import_role:
        name: gpufleet.metax.{{ _metax_step.role }}
        tasks_from: "{{ _metax_step.tasks_from | default('main') }}"
        rolespec_validate: false
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: record_failure.yml

- name: Report
  ansible.builtin.import_tasks: report.yml
