---
galaxy_info:
  author: gpufleet.metax maintainers
  description: The settings that all roles share, and the playbooks' final table
  license: GPL-3.0-or-later
  min_ansible_version: "2.17"
