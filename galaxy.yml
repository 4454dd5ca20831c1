---
namespace: gpufleet
name: metax
version: 0.2.0
readme: README.md
authors: [gpufleet.metax maintainers]
description: Driver, Docker, ms-swift image and container for MetaX (MACA) GPU hosts, without killing a job
license: [GPL-3.0-or-later]
tags: [infrastructure, linux, gpu, metax, docker]
dependencies:
  community.docker: ">=4.8.5"
build_ignore:
  - .*
  - "*/__pycache__"
  - CONTRIBUTING.md
  - ansible.cfg
  - dist
  - inventories/lab
  - lab
  - Makefile
  - molecule
  - pyproject.toml
  - requirements*.txt
  - scripts
  - site.yml
  - support-bundles
  - tests
