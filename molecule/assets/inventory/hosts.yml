---
metax_gpu:
  hosts:
    a1: {ansible_host: 172.29.77.125}
    a2: {ansible_host: 172.29.77.126}
  vars:
    lab_node: {family: deb, packages: docker.io docker-cli python3-requests}
    swift_image_ref: "{{ lab_registry }}/lab/swift:torch"
