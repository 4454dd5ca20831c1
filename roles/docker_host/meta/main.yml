---
galaxy_info:
  author: gpufleet.metax maintainers
  description: Install or adopt a Docker engine and size /dev/shm
  license: GPL-3.0-or-later
  min_ansible_version: "2.17"
