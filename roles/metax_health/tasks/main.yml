---
- name: Check the GPUs
  gpufleet.metax.metax_plan:
    role: metax_health
  register: metax_health_result

# Apart from the check, since Ansible prints all that a failed task returns, and that is every reading of every GPU.
- name: Tell of a sick node, or of a test that was left out
  ansible.builtin.include_tasks: tell.yml
  when: metax_health_result.notices | selectattr('state', 'in', ['failed', 'deferred']) | list | length > 0
