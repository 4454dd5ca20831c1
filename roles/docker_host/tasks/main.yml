---
- name: Probe Docker and decide
  gpufleet.metax.metax_plan:
    role: docker_host
  register: _docker_host_plan

- name: Prepare the host
  ansible.builtin.include_tasks: apply.yml
  when: _docker_host_plan.work | length > 0 and not ansible_check_mode

- name: Say how it went
  gpufleet.metax.metax_report:
    subject: "{{ _docker_host_plan.subject }}"
  register: docker_host_result
