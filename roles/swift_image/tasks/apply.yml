---
- name: Build the image
  ansible.builtin.include_tasks: build.yml
  vars:
    _swift_image_build: "{{ _swift_image_plan.build }}"
  when: _swift_image_plan.build is defined

- name: Fetch the image
  vars:
    _swift_image_transfer: "{{ _swift_image_plan.fetch.values() | first }}"
  when: _swift_image_plan.fetch is defined
  block:
    - name: Pull the image
      ansible.builtin.include_tasks: pull.yml
      when: _swift_image_plan.fetch.pull is defined

    - name: Load the image from an archive
      ansible.builtin.include_tasks: load.yml
      when: _swift_image_plan.fetch.load is defined

    - name: Unpack the image from the offline bundle
      ansible.builtin.include_tasks: unpack.yml
      when: _swift_image_plan.fetch.unpack is defined

# Included, since a task that is skipped would still replace the registered plan.
- name: Take the image, unless its build has to wait or its pull was all
  ansible.builtin.include_tasks: take.yml
  when:
    - _swift_image_plan.build is undefined or _swift_image_clearance.outcome is undefined
    - not _swift_image_plan.fetch.pull.is_all | default(false)
