---
metax_gpu:
  hosts:
    good:
      ansible_host: 172.29.77.21
      lab_node: {family: deb}
      docker_host_source: distribution
    no-gpu:
      ansible_host: 172.29.77.22
      lab_node: {family: deb, gpus: 0}
    dead-repository:
      ansible_host: 172.29.77.23
      lab_node: {family: deb}
      metax_driver_repository_url: "{{ lab_mirror }}:81/closed-port"
    stalled-repository:
      ansible_host: 172.29.77.24
      lab_node: {family: rpm}
      metax_repository_url: "{{ lab_mirror }}/stalled/metax"
      metax_refresh_timeout: 15
    no-headers:
      ansible_host: 172.29.77.25
      lab_node: {family: deb}
    deb-conflict:
      ansible_host: 172.29.77.26
      lab_node: {family: deb, packages: runc}
    rpm-conflict:
      ansible_host: 172.29.77.27
      lab_node: {family: rpm, packages: runc}
    bad-step:
      ansible_host: 172.29.77.28
      lab_node: {family: rpm}
      swift_image_pins: {megatron: core_v9.9.9}
    switched-off:
      ansible_host: 172.29.77.99
