---
- name: Keep a failure for the table, since the node's job still has to be resumed
  block:
    - name: Make the change, or take it back
      ansible.builtin.include_role:
        name: "gpufleet.metax.{{ _metax_part.role }}"
        tasks_from: "{{ _metax_part.tasks }}"
        rolespec_validate: false
      vars:
        _metax_driver_order: "{{ _metax_return.back[inventory_hostname] | default({}) }}"
      loop: >-
        {{ _metax_rolling.change if inventory_hostname in _metax_return.change
           else _metax_rolling.back if inventory_hostname in _metax_return.back else [] }}
      loop_control:
        loop_var: _metax_part
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: record_failure.yml

- name: Tend the nodes of a named job
  gpufleet.metax.swift_job_errand:
    node: "{{ item }}"
  delegate_to: "{{ item }}"
  loop: "{{ _metax_return.visits[inventory_hostname] | default([]) }}"

- name: Ask the gate of a deferred node
  gpufleet.metax.metax_plan:
    role: turn
    peer: "{{ item }}"
  delegate_to: "{{ item }}"
  loop: "{{ [inventory_hostname] | intersect(_metax_return.polled) }}"
  register: _metax_gates

- name: Decide the next round  # noqa: run-once[task]
  gpufleet.metax.metax_return:
    purpose: "{{ _metax_rolling.purpose }}"
    so_far: "{{ _metax_return }}"
  run_once: true
  register: _metax_return
