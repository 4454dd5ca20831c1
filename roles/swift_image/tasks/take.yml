---
- name: See what arrived
  gpufleet.metax.metax_plan:
    role: swift_image
    order: "{{ _swift_image_order | default({}) }}"
  register: _swift_image_plan

- name: Refuse another image than the wanted one
  ansible.builtin.fail:
    msg: "{{ _swift_image_plan.wrong | default('The image did not arrive. Run this again.', true) }}"
  when: _swift_image_plan.fetch is defined

- name: Set the image's own tag and upstream's
  ansible.builtin.include_tasks: tag.yml
  when: >-
    _swift_image_plan.adopt is defined
    or (_swift_image_plan.alias is defined and _swift_image_plan.fingerprint is truthy)
