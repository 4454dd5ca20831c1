---
galaxy_info:
  author: gpufleet.metax maintainers
  description: Bring models and datasets to the nodes
  license: GPL-3.0-or-later
  min_ansible_version: "2.17"
