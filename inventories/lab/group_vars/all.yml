---
ansible_user: ops
ansible_python_interpreter: /usr/bin/python3
ansible_ssh_private_key_file: ~/.cache/gpufleet-metax-lab/id_ed25519
ansible_ssh_common_args: -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o IdentitiesOnly=yes

metax_expected_gpus: 8

# Addresses: what a site with its own mirrors would set.
lab_mirror: http://172.29.77.2
lab_registry: 172.29.77.2:5000
metax_repository_url: "{{ lab_mirror }}/metax"
docker_host_repository_url: "{{ lab_mirror }}/docker"
docker_host_daemon_options:
  live-restore: true
  insecure-registries: ["{{ lab_registry }}"]
swift_image_base_registry: "{{ lab_registry }}"
swift_image_pypi_url: "{{ lab_mirror }}/pypi/simple"
swift_image_github_url: "{{ lab_mirror }}/git"
swift_image_cu_bridge_url: "{{ lab_mirror }}/cu-bridge"
swift_image_apt_sources: ["deb [trusted=yes] {{ lab_mirror }}/os/deb stable main"]
swift_image_yum_sources: ["[os]", "baseurl={{ lab_mirror }}/os/rpm/", "gpgcheck=0"]
# This machine's Docker is the one that runs the lab, so a node does the work of bundle.yml.
metax_offline_maker: gpu1

# Versions: the stand-in base images have Debian's Python, and the stand-in sources have commits of their own.
swift_image_pins: {python: "3.13"}
swift_image_verify_commits: false

# Limits: a node that is itself a container cannot raise memlock, and the stand-in images are small.
swift_container_memlock: 64K
metax_min_free_space: 2G
swift_image_keep_free: 100M
# All the nodes' GPUs share this machine's few cores, so their figures are noisy.
metax_accept_duration: 3
metax_accept_warning_percent: 30
metax_accept_fault_percent: 35
