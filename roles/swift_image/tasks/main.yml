---
- name: Probe the image and decide
  gpufleet.metax.metax_plan:
    role: swift_image
  register: _swift_image_plan

- name: Build the image
  ansible.builtin.include_tasks: build.yml
  vars:
    _swift_image_build: "{{ _swift_image_plan.build }}"
  when: _swift_image_plan.build is defined and not ansible_check_mode

- name: Set upstream's tag
  community.docker.docker_image_tag:
    name: "{{ _swift_image_plan.reference }}"
    repository: ["{{ _swift_image_plan.alias }}"]
    existing_images: overwrite
  when:
    - _swift_image_plan.alias is defined and not ansible_check_mode
    - _swift_image_plan.build is not defined or _swift_image_built is changed
