---
metax_builder:
  hosts:
    builder: {ansible_host: 172.29.77.110, lab_node: {family: deb, gpus: 0}}
metax_gpu:
  hosts:
    b1: {ansible_host: 172.29.77.111}
    b2: {ansible_host: 172.29.77.112}
    b3: {ansible_host: 172.29.77.113}
  vars:
    lab_node: {family: deb}
    swift_image_registry: "{{ lab_registry }}/bench"
