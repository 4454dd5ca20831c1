---
galaxy_info:
  author: gpufleet.metax maintainers
  description: Start, watch, stop or resume a training job
  license: GPL-3.0-or-later
  min_ansible_version: "2.17"
