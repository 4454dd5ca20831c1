---
galaxy_info:
  author: gpufleet.metax maintainers
  description: Check the health of the GPUs
  license: GPL-3.0-or-later
  min_ansible_version: "2.17"
