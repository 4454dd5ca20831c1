---
- name: Build the image
  ansible.builtin.include_tasks: build.yml
  vars:
    _swift_image_build: "{{ _swift_image_plan.build }}"
  when: _swift_image_plan.build is defined

- name: Pull the image
  ansible.builtin.include_tasks: pull.yml
  vars:
    _swift_image_transfer: "{{ _swift_image_plan.fetch.pull }}"
  when: _swift_image_plan.fetch.pull is defined

- name: Load the image
  ansible.builtin.include_tasks: load.yml
  vars:
    _swift_image_transfer: "{{ _swift_image_plan.fetch.load }}"
  when: _swift_image_plan.fetch.load is defined

- name: Take the image, unless its build has to wait
  when: _swift_image_plan.build is undefined or _swift_image_clearance.outcome is undefined
  block:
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
