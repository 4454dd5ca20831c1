---
# Keyed by ID in /etc/os-release; a system that is not listed takes the first of its ID_LIKE that is.
#   docker_path:         its folder under linux/ in Docker's repository
#   distribution_docker: its own engine packages
#   docker_release:      the CentOS release whose Docker packages it takes, where that is not its own major version
#   releases:            what differs in a major version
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
# The releases below are those that Kubespray and LinuxMirrors choose. They disagree on openEuler 24: 8 or 10.
openeuler:
  manager: dnf
  docker_path: centos
  docker_release: "8"
  distribution_docker: [docker-engine]
  releases:
    "23": {docker_release: "9"}
kylin:
  manager: dnf
  docker_path: centos
  docker_release: "8"
  distribution_docker: [docker-engine]
  releases:
    "11": {docker_release: "10"}
tencentos:
  <<: *rhel
  docker_release: "9"
  releases:
    "3": {docker_release: "8"}
opencloudos: *rhel
