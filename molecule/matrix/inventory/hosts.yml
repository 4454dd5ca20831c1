---
metax_builder:
  hosts:
    builder:
      ansible_host: 172.29.77.41
      lab_node: {family: deb, gpus: 0}
# These only order images from the builder, and are never contacted.
metax_gpu:
  vars:
    ansible_host: 172.29.77.99
    swift_image_revision: 2
    swift_image_registry: "{{ lab_registry }}/matrix"
  hosts:
    "4.0-fast": {swift_image_line: "4.0", swift_image_mode: fast}
    "4.0-full": {swift_image_line: "4.0", swift_image_mode: full}
    "4.1-fast": {swift_image_line: "4.1", swift_image_mode: fast}
    "4.1-full": {swift_image_line: "4.1", swift_image_mode: full}
    "4.2-fast": {swift_image_line: "4.2", swift_image_mode: fast}
    "4.2-full": {swift_image_line: "4.2", swift_image_mode: full}
    "4.4-fast": {swift_image_line: "4.4", swift_image_mode: fast}
    "4.4-full": {swift_image_line: "4.4", swift_image_mode: full}
    "4.4-fast-vllm": {swift_image_mode: fast, swift_image_profile: vllm}
    "4.4-full-vllm": {swift_image_mode: full, swift_image_profile: vllm}
    "4.4-full-lean": {swift_image_mode: full, swift_image_lean: true}
    "4.4-full-first": {swift_image_mode: full, swift_image_revision: 1}
