---
# With six nodes, the others have work to do while one waits for a timeout.
metax_gpu:
  hosts:
    n1: {ansible_host: 172.29.77.51}
    n2: {ansible_host: 172.29.77.52}
    n3: {ansible_host: 172.29.77.53}
    n4: {ansible_host: 172.29.77.54}
    n5: {ansible_host: 172.29.77.55}
    n6: {ansible_host: 172.29.77.56}
  vars:
    lab_node: {family: deb, packages: docker.io docker-cli python3-requests}
    lab_images: "{{ lab_registry }}/opensource/public-ai-release/maca"
    swift_image_ref: "{{ lab_images }}/vllm-metax:0.22.0-maca.ai3.8.0.5-torch2.10-py312-ubuntu22.04-amd64"
    swift_container_verify_command: [/opt/conda/bin/python, -c, "import torch; assert torch.cuda.device_count() == 8"]
