---
galaxy_info:
  author: gpufleet.metax maintainers
  description: Build the ms-swift image
  license: GPL-3.0-or-later
  min_ansible_version: "2.17"
