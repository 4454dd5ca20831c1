---
# Docker 20.10 of bullseye has no buildx, so the newest node builds for all three and serves the image.
metax_builder:
  hosts:
    forky:
metax_gpu:
  hosts:
    bullseye:
      ansible_host: 172.29.77.101
      lab_node: {family: deb, suite: bullseye}
      metax_min_docker_version: "20.10.5"
      # This Docker gives a privileged container every capability, and a lab node has some withheld.
      swift_container_privileged: false
    trixie:
      ansible_host: 172.29.77.102
      lab_node: {family: rpm}
    forky:
      ansible_host: 172.29.77.103
      lab_node: {family: rpm, suite: forky}
  vars:
    swift_image_serve_registry: true
    swift_image_registry: 172.29.77.103:5000/team
    swift_image_registry_image: "{{ lab_registry }}/library/registry:2.8.3"
    swift_image_credentials:
      - {host: "172.29.77.103:5000", username: fleet, password: registry-pa55word}
