---
# `make lab-up` starts one container for each host that has `lab_node`; docs/lab.md lists its keys.
metax_gpu:
  hosts:
    gpu1:
      ansible_host: 172.29.77.11
      lab_node: {family: deb, packages: docker.io docker-cli}
    gpu2:
      ansible_host: 172.29.77.12
      lab_node: {family: deb}
    gpu3:
      ansible_host: 172.29.77.13
      lab_node: {family: rpm, packages: docker-ce}
      swift_image_mode: full
