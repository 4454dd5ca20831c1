---
site:
  children: {metax_builder: null, metax_gpu: null}
  vars:
    swift_image_mode: full
    swift_image_serve_registry: true
    swift_image_registry: 172.29.77.31:5000/team
    swift_image_registry_image: "{{ lab_registry }}/library/registry:2.8.3"
    swift_image_archive_folder: /srv/shared/images
    swift_image_credentials:
      - {host: 172.29.77.2, username: lab, password: mirror-pa55word}
      - {host: "172.29.77.31:5000", username: fleet, password: registry-pa55word}
metax_builder:
  hosts:
    builder:
      ansible_host: 172.29.77.31
      lab_node: {family: deb, gpus: 0}
      docker_host_repository_url: http://172.29.77.2/docker
      lab_mirror: https://172.29.77.2
      swift_image_base_registry: 172.29.77.2:5443
metax_gpu:
  hosts:
    classic:
      ansible_host: 172.29.77.32
      lab_node: {family: deb}
      docker_host_daemon_options: {max-download-attempts: 1}
    containerd:
      ansible_host: 172.29.77.33
      lab_node: {family: deb}
      docker_host_daemon_options: {features: {containerd-snapshotter: true}}
    http:
      ansible_host: 172.29.77.34
      lab_node: {family: rpm}
      swift_image_archive_url: https://172.29.77.2/shared/images
    shared:
      ansible_host: 172.29.77.35
      lab_node: {family: deb}
      docker_host_daemon_options: {features: {containerd-snapshotter: true}}
      swift_image_source: archive
