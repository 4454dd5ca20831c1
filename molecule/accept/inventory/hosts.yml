---
metax_gpu:
  hosts:
    a1: {ansible_host: 172.29.77.42}
    a2: {ansible_host: 172.29.77.43}
    a3: {ansible_host: 172.29.77.44}
    a4: {ansible_host: 172.29.77.45}
    a5: {ansible_host: 172.29.77.46}
  vars:
    lab_node: {family: deb, packages: docker.io docker-cli python3-requests}
    swift_image_ref: "{{ lab_registry }}/lab/swift:torch"
    swift_container_volumes: ["/srv/shared:/shared"]
    swift_train_output_folder: /shared/output
    metax_accept_timeout: 20
