---
- name: Tag the image
  community.docker.docker_image_tag:
    name: "{{ _swift_image_plan.adopt | default(_swift_image_plan.reference) }}"
    repository: "{{ [_swift_image_plan.reference, _swift_image_plan.alias | default('')] | select }}"
    existing_images: overwrite

- name: Prove the image
  gpufleet.metax.metax_plan:
    role: swift_image
    order: "{{ _swift_image_order | default({}) }}"
    expect_done: true
  register: _swift_image_plan
