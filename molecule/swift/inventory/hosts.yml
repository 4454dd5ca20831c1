---
metax_gpu:
  hosts:
    s1: {ansible_host: 172.29.77.101}
    s2: {ansible_host: 172.29.77.102}
  vars:
    lab_node: {family: deb, packages: docker.io docker-cli python3-requests}
    swift_image_ref: real-swift:4.4
    swift_container_verify_command: [python, -c, "import torch; assert torch.ones(2).sum() == 2"]
    swift_container_verify_timeout: 400
    swift_container_volumes: ["/srv/shared:/shared"]
    swift_container_env: {OMP_NUM_THREADS: 1}
    swift_train_output_folder: /shared/output
    swift_train_processes: 1
