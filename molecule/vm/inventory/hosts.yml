---
metax_gpu:
  hosts:
    vm:
      ansible_host: 172.29.77.71
      lab_node: {family: vm}
      ansible_ssh_timeout: 120
      metax_smi_timeout: 180
      swift_image_ref: "{{ lab_registry }}/lab/ballast:1"
      swift_container_memlock: null # The default, in place of the container lab's limit.
      swift_container_verify_command: [sh, -c, ": </dev/mxcd"]
