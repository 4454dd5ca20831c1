---
# `make docs` writes this file from meta/argument_specs.yml.
docker_host_source: docker
docker_host_repository_url: "https://download.docker.com"
docker_host_repository_release: null
docker_host_packages: []
docker_host_buildx: null
docker_host_daemon_options: {live-restore: true}
docker_host_shm_size: 100G
docker_host_required_mounts: []
