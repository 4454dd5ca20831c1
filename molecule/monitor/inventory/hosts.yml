---
metax_gpu:
  hosts:
    m1.lab.example: {ansible_host: 172.29.77.121}
    m2.lab.example: {ansible_host: 172.29.77.122}
    m3.lab.example: {ansible_host: 172.29.77.123}
  vars:
    lab_node: {family: deb, cluster: true, packages: docker.io docker-cli python3-requests}
    swift_image_ref: "{{ lab_registry }}/lab/swift:1"
    swift_container_verify_command: [test, -c, /dev/mxcd]
    swift_container_volumes: ["/srv/swift/output:/workspace/ms-swift/output", "/srv/shared:/shared"]
    swift_train_output_folder: /shared/output
    metax_driver_version: "3.8.0"
    metax_scheduler: slurm
    metax_smi_timeout: 8
    metax_monitor_enabled: true
    metax_monitor_interval: 5
    metax_monitor_quarantine: true
