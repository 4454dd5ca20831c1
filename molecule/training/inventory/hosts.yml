---
metax_gpu:
  hosts:
    t1: {ansible_host: 172.29.77.91}
    t2: {ansible_host: 172.29.77.92}
  vars:
    lab_node: {family: deb, packages: docker.io docker-cli docker-compose python3-requests}
    swift_image_ref: "{{ lab_registry }}/lab/swift:1"
    swift_container_verify_command: [test, -c, /dev/mxcd]
    swift_container_volumes: ["/srv/swift/output:/workspace/ms-swift/output", "/srv/shared:/shared"]
    swift_train_output_folder: /shared/output
