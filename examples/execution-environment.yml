---
# For ansible-builder, in a checkout after `make dist`. The collection names its own Python and system packages.
version: 3
images:
  base_image:
    name: registry.access.redhat.com/ubi9/ubi:latest
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.19,<2.20
  ansible_runner:
    package_pip: ansible-runner
  galaxy:
    collections:
      - {name: collection/gpufleet-metax-0.2.0.tar.gz, type: file}
additional_build_files:
  - {src: ../dist/gpufleet-metax-0.2.0.tar.gz, dest: collection}
additional_build_steps:
  append_final:
    - ENV ANSIBLE_PIPELINING=true ANSIBLE_DISPLAY_SKIPPED_HOSTS=false
