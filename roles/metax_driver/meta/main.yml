---
galaxy_info:
  author: gpufleet.metax maintainers
  description: Install or adopt the MetaX driver, load it and prove it
  license: GPL-3.0-or-later
  min_ansible_version: "2.17"
