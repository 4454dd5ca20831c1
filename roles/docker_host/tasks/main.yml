---
- name: Check the offline bundle
  ansible.builtin.include_role:
    name: gpufleet.metax.metax
    tasks_from: offline
  when: metax_offline_bundle | default(none) is truthy and _metax_offline_play | default('') != ansible_play_name

- name: Probe Docker and decide
  gpufleet.metax.metax_plan:
    role: docker_host
  register: _docker_host_plan

- name: Prepare the node
  ansible.builtin.include_tasks: apply.yml
  when: _docker_host_plan.work | length > 0 and not ansible_check_mode

- name: Say how it went
  gpufleet.metax.metax_report:
    subject: "{{ _docker_host_plan.subject }}"
  register: docker_host_result
