---
galaxy_info:
  author: gpufleet.metax maintainers
  description: Watch the GPUs from a systemd timer
  license: GPL-3.0-or-later
  min_ansible_version: "2.17"
