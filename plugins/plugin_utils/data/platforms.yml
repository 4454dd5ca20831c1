---
# Keyed by ID in /etc/os-release; a system that is not listed takes the first of its ID_LIKE that is.
#   docker_path:         its folder under linux/ in Docker's repository
#   distribution_docker: its own engine packages
debian:
  manager: apt
  docker_path: debian
  distribution_docker: [docker.io, docker-cli]
  releases:
    "11": {distribution_docker: [docker.io]}
    "12": {distribution_docker: [docker.io]}
ubuntu:
  manager: apt
  docker_path: ubuntu
  distribution_docker: [docker.io]
rhel: &rhel
  manager: dnf
  docker_path: centos
  distribution_docker: []
centos: *rhel
