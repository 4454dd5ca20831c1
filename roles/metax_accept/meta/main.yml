---
galaxy_info:
  author: gpufleet.metax maintainers
  description: Accept idle nodes and the network between them
  license: GPL-3.0-or-later
  min_ansible_version: "2.17"
