---
- name: Build the image
  ansible.builtin.include_tasks: build.yml
  vars:
    _swift_image_build: "{{ _swift_image_plan.build }}"
  when: _swift_image_plan.build is defined

- name: Pull the image, load it, or unpack it from the offline bundle
  ansible.builtin.include_tasks: "{{ _swift_image_plan.fetch | first }}.yml"
  vars:
    _swift_image_transfer: "{{ _swift_image_plan.fetch.values() | first }}"
  when: _swift_image_plan.fetch is defined

# Included, since a task that is skipped would still replace the registered plan.
- name: Take the image, unless its build has to wait or its pull was all
  ansible.builtin.include_tasks: take.yml
  when:
    - _swift_image_plan.build is undefined or _swift_image_clearance.outcome is undefined
    - not _swift_image_plan.fetch.pull.is_all | default(false)
