---
metax_gpu:
  hosts:
    gpu1: {ansible_host: 172.29.77.121}
    gpu2: {ansible_host: 172.29.77.122}
  vars:
    lab_node: {family: deb}
    swift_container_env:
      ODD: !unsafe "{{ 7 * 7 }} $(id) 'a'\n一"
