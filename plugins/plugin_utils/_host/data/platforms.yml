---
# Keyed by ID in /etc/os-release. An entry counts only on a node that has its manager, since one ID can stand for
# editions of both families. A system that is not listed takes what it can from the first of its ID_LIKE that is.
#   distribution_docker: its own engine packages
#   docker_releases:     the releases in Docker's repository that a derived system may name as its own
#   docker_release:      the CentOS release whose Docker packages it takes, where that is not its own major version
#   python:              the Python that its python3-* packages are for, where /usr/bin/python3 may be another
#   unsupported:         it is of the generation that has yum and no dnf
#   releases:            what differs in a major version
debian:
  manager: apt
  distribution_docker: [docker.io, docker-cli]
  docker_releases: [buster, bullseye, bookworm, trixie]
  releases:
    "11": {distribution_docker: [docker.io]}
    "12": {distribution_docker: [docker.io]}
ubuntu:
  manager: apt
  distribution_docker: [docker.io]
  docker_releases: [bionic, focal, jammy, noble, oracular, plucky, questing, resolute]
rhel: &rhel
  manager: dnf
  docker_releases: ["8", "9", "10"]
  releases:
    "7": {unsupported: true}
    "8": {python: "3.6"}
centos: *rhel
opencloudos: *rhel
# The releases below are those that Kubespray and LinuxMirrors choose. They disagree on openEuler 24: 8 or 10.
openeuler:
  manager: dnf
  docker_release: "8"
  distribution_docker: [docker-engine]
  releases:
    "23": {docker_release: "9"}
kylin:
  manager: dnf
  docker_release: "8"
  distribution_docker: [docker-engine]
  releases:
    "11": {docker_release: "10"}
tencentos:
  manager: dnf
  docker_release: "9"
  releases:
    "2": {unsupported: true, docker_release: null}
    "3": {docker_release: "8", python: "3.6"}
alinux:
  manager: dnf
  releases:
    "2": {unsupported: true}
    "3": {docker_release: "8", python: "3.6"}
anolis:
  manager: dnf
  releases:
    "7": {unsupported: true}
    "8": {docker_release: "8", python: "3.6"}
    "23": {docker_release: "9"}
