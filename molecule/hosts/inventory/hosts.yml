---
metax_gpu:
  hosts:
    # Docker 20.10, which cannot validate its settings.
    engine:
      ansible_host: 172.29.77.151
      lab_node: {family: deb, suite: bullseye}
      metax_min_docker_version: "20.10.5"
    bare:
      ansible_host: 172.29.77.152
      lab_node: {family: deb}
  vars:
    docker_host_buildx: false
