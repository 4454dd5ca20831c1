---
metax_builder:
  hosts:
    builds: null
metax_gpu:
  hosts:
    builds:
      ansible_host: 172.29.77.15
    trains:
      ansible_host: 172.29.77.16
      swift_image_ref: "{{ lab_registry }}/lab/swift:1"
      swift_container_verify_command: [test, -c, /dev/mxcd]
  vars:
    lab_node: {family: deb, packages: docker.io docker-cli docker-buildx python3-requests}
    swift_image_registry: "{{ lab_registry }}/upgrade"
# A test adds it to the fleet.
spare:
  hosts:
    added:
      ansible_host: 172.29.77.17
      lab_node: {family: deb, packages: docker.io docker-cli docker-buildx python3-requests}
