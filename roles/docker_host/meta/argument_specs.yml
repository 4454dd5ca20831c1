---
# Ansible compares choices exactly, so each list goes on, after an empty text, with the other accepted spellings.
argument_specs:
  main:
    short_description: Install or adopt a Docker engine and size /dev/shm
    description: >-
      Installs Docker or adopts the engine that is there, merges your options into daemon.json, and grows /dev/shm. It
      never restarts a running engine.
    options:
      docker_host_source:
        type: str
        default: docker
        choices: [docker, distribution, "", null, Docker, DOCKER, Distribution, DISTRIBUTION]
        description: >-
          Where Docker is installed from if the node lacks it. docker means Docker's repository or a mirror, and
          distribution means the system's own packages.
      docker_host_repository_url:
        type: str
        default: https://download.docker.com
        description: Docker's repository, or a mirror of it.
      docker_host_repository_release:
        type: str
        description: >-
          The system version's name in Docker's repository, such as jammy or 9. Unset, it is the node's own, if that is
          known.
      docker_host_packages:
        type: list
        elements: str
        default: []
        description: The engine's packages, in place of the usual ones of the source.
      docker_host_buildx:
        type: bool
        description: Whether the node needs buildx. Unset, a node needs it if it builds the image.
      docker_host_daemon_options:
        type: dict
        default: {live-restore: true}
        description: >-
          Keys to merge into daemon.json. Keys that need a restart of Docker are reported as pending. Put no secret
          here.
      docker_host_shm_size:
        type: raw
        default: 100G
        description: The least size of the host's /dev/shm, which is what the container gets under host IPC.
      docker_host_required_mounts:
        type: list
        elements: str
        default: []
        description: >-
          Folders whose file systems must be mounted before Docker starts. All of Docker then depends on them.
