---
- name: Check the offline bundle
  ansible.builtin.include_role:
    name: gpufleet.metax.metax
    tasks_from: offline
  when: metax_offline_bundle | default(none) is truthy and _metax_offline_play | default('') != ansible_play_name

- name: Probe the image and decide
  gpufleet.metax.metax_plan:
    role: swift_image
    order: "{{ _swift_image_order | default({}) }}"
    may_ask_fleet: true
  register: _swift_image_plan

- name: Adopt the fleet's revision of the recipes
  ansible.builtin.include_tasks: adopt.yml
  when: _swift_image_plan.unasked is defined

- name: Get the image and tag it
  ansible.builtin.include_tasks: apply.yml
  when: _swift_image_plan.work | length > 0 and not ansible_check_mode

- name: Do that for each image of several containers
  ansible.builtin.include_tasks: several.yml
  when: _swift_image_plan.containers is defined

- name: Say how it went
  gpufleet.metax.metax_report:
    subject: "{{ _swift_image_plan.subject }}"
  register: swift_image_result
