---
ansible_user: ops

# Say how many GPUs a node has. Without this, a card that drops off the bus goes unseen.
metax_expected_gpus: 8

# fast builds on MetaX's base image; full builds everything on UBI9 and takes hours.
swift_image_line: "4.4"
swift_image_mode: fast
# Naming the revision of the recipes keeps every node and builder on it, whatever a later version adds.
# swift_image_revision: 2

# How the image gets from the builder to the nodes; docs/delivery.md has the other ways.
swift_image_registry: registry.example.com/swift-team
# swift_image_credentials:
#   - {host: registry.example.com, username: fleet, password: "{{ vault_registry_password }}"}
# If you have no registry, the builder can run one. Name builder.example.com:5000 as the registry
# and as the host of a login above, with a password of your choice.
# swift_image_serve_registry: true

# Checkpoints and models must live on the host, or on storage that all nodes share.
swift_container_volumes:
  - /data/swift/output:/workspace/ms-swift/output
  - /data/swift/cache:/root/.cache/modelscope
  - /data/swift/huggingface:/root/.cache/huggingface
  # MACA's compiled kernels, on a local disk. Without this, each new container compiles them again.
  - /srv/swift/shadercache:/root/.metax/shadercache

# Several containers on each node; docs/several.md has the rest. examples/helpers.yml adds JupyterLab.
# swift_containers:
#   swift: {gpus: "0-5"}
#   serve:
#     gpus: "6,7"
#     command: [swift, deploy, --model, /root/.cache/modelscope/qwen, --port, 8100]
#     ready_url: http://127.0.0.1:8100/health

# A timer on each node checks the GPUs and writes metrics for the node exporter; docs/monitoring.md has the alerts.
metax_monitor_enabled: true
# A fault that lasts can also keep new jobs off its node.
# metax_monitor_quarantine: true
# With Slurm, put `metax_scheduler: slurm` into group_vars/metax_gpu.yml, since Slurm may not know the builder.
# metax_notify:
#   - {kind: feishu, url: "{{ vault_feishu_url }}", secret: "{{ vault_feishu_secret }}"}

# A rollout takes one canary, then batches of these sizes, and stops at the first failure.
metax_rollout_batches: [2, 4, 8, 16]
metax_rollout_max_failures: 0

# For jobs across nodes: the interface that holds the node's address, and the RDMA adapters.
# swift_container_env:
#   MCCL_SOCKET_IFNAME: bond0
#   GLOO_SOCKET_IFNAME: bond0
#   MCCL_IB_HCA: mlx5_0,mlx5_1

# Agents that hold a GPU open all the time. Unlisted, they keep a node busy for ever.
# metax_driver_agent_containers: [mx-exporter]
# metax_allowed_processes: [mx-smi, my-exporter, python3 -m mx_exporter]

# Models and datasets, which containers find as /assets/NAME.
# swift_assets:
#   - {name: qwen3-8b, modelscope: Qwen/Qwen3-8B, revision: master}

# A site without the internet installs from the folder that bundle.yml has filled, or names its mirrors.
# metax_offline_bundle: /mnt/bundle
# metax_repository_url: https://mirror.example.com/metax
# docker_host_repository_url: https://mirror.example.com/docker-ce
# swift_image_base_registry: registry.example.com
# swift_image_pypi_url: https://mirror.example.com/pypi/simple
# swift_image_github_url: https://git.example.com/github
