---
galaxy_info:
  author: gpufleet.metax maintainers
  description: Start, watch, save, stop, resume or supervise a training job
  license: GPL-3.0-or-later
  min_ansible_version: "2.17"
