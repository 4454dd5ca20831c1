---
metax_gpu:
  hosts:
    h1: {ansible_host: 172.29.77.95}
    h2: {ansible_host: 172.29.77.96}
    h3: {ansible_host: 172.29.77.97}
  vars:
    lab_node: {family: deb, packages: docker.io docker-cli python3-requests}
    swift_image_ref: "{{ lab_registry }}/lab/swift:torch"
    swift_container_verify_command: [test, -c, /dev/mxcd]
    swift_container_volumes: ["/srv/swift/output:/workspace/ms-swift/output", "/srv/shared:/shared"]
    swift_train_output_folder: /shared/output
