---
- name: See whether the node is named
  gpufleet.metax.metax_plan:
    role: decommission
  register: _metax_plan

- name: Decommission a named node
  when: _metax_plan.step is defined
  block:
    - name: Save the audit log and the serial numbers
      ansible.builtin.import_tasks: support_bundle.yml

    - name: Remove the collection's containers, images and state
      ansible.builtin.import_tasks: remove.yml
