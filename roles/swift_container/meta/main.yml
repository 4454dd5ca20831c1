---
galaxy_info:
  author: gpufleet.metax maintainers
  description: Launch the Swift container and verify it from inside
  license: GPL-3.0-or-later
  min_ansible_version: "2.17"
