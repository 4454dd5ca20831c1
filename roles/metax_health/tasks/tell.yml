---
- name: Fail a sick node
  when: metax_health_result.failure is defined
  block:
    - name: Mark the result as failed
      ansible.builtin.set_fact:
        metax_health_result: "{{ metax_health_result | combine({'failed': true, 'msg': metax_health_result.failure}) }}"

    - name: Fail with the findings
      ansible.builtin.fail:
        msg: "{{ metax_health_result.failure }}"
      # Our playbooks run this role last, and their table fails the node.
      when: _metax_ends_with_table is undefined

- name: Say that the active test was left out
  gpufleet.metax.metax_report:
    subject: "{{ metax_health_result.subject }}"
  when: metax_health_result.failure is undefined
