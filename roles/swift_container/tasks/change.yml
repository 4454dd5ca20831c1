---
- name: Change the marks on rejected releases
  gpufleet.metax.metax_step:
    step: "{{ _swift_container_plan.mark }}"
    stamp: "{{ _swift_container_rollback.stamp | default('') }}"
  when: _swift_container_plan.mark is defined and not ansible_check_mode

- name: Retire the container
  gpufleet.metax.metax_step:
    step: "{{ _swift_container_plan.retire }}"
  when: _swift_container_plan.retire is defined and not ansible_check_mode

- name: Create the container under a name of its own
  gpufleet.metax.metax_step:
    step: "{{ _swift_container_plan.create }}"
  no_log: "{{ _swift_container_plan.create.secrets | default({}) | length > 0 }}"
  # A second operator may be creating it at the same moment.
  retries: 1
  delay: 1
  when: _swift_container_plan.create is defined and not ansible_check_mode

- name: Start the container and verify it from inside
  gpufleet.metax.metax_step:
    step: "{{ _swift_container_plan.launch }}"
  when: _swift_container_plan.launch is defined and not ansible_check_mode

- name: Compare the two images
  gpufleet.metax.metax_plan:
    role: image_changes
    order: "{{ _swift_container_order | default({}) }}"
  when: _swift_container_plan.other_image is defined

- name: Roll the change out
  ansible.builtin.include_role:
    name: gpufleet.metax.metax
    tasks_from: rollout
  vars:
    _metax_work: "{{ _swift_container_plan.turn }}"
  when: _swift_container_plan.turn is defined

- name: Remove what was staged for other releases and has never run
  gpufleet.metax.metax_step:
    step: "{{ _swift_container_plan.unstage }}"
  when: _swift_container_plan.unstage is defined and not ansible_check_mode
