---
# Ansible compares choices exactly, so each list goes on, after an empty text, with the other accepted spellings.
argument_specs:
  main:
    short_description: Launch the ms-swift containers and verify them from inside
    description: >-
      Launches and verifies the containers. After a change it switches idle nodes to a new container and keeps the old
      one.
    options:
      swift_containers:
        type: dict
        description: >-
          A node's containers by name; unset, the node has one container. The keys of each are state, the
          swift_container_* variables without that prefix, and the swift_image_* variables without swift_.
      swift_container_name:
        type: str
        default: swift
        description: >-
          The container's name. With swift_containers, it chooses the container for a job or for the active health test.
      swift_container_env:
        type: dict
        default: {}
        description: Environment variables. Their values are kept out of Ansible's output.
      swift_container_volumes:
        type: list
        elements: str
        default: ["/srv/swift/output:/workspace/ms-swift/output", "/srv/swift/cache:/root/.cache/modelscope"]
        description: Mounts, each HOST:CONTAINER or HOST:CONTAINER:ro. Setting this replaces the defaults.
      swift_container_extra_volumes:
        type: list
        elements: str
        default: []
        description: Mounts in addition to those of swift_container_volumes.
      swift_container_options:
        type: dict
        default: {}
        description: More options, such as user or capabilities, as community.docker.docker_container names them.
      swift_container_services:
        type: dict
        default: {}
        description: Helpers by name, such as JupyterLab. Each has a command, and may have a port.
      swift_container_gpus:
        type: raw
        default: all
        description: >-
          The container's GPUs, as all, as numbers or as PCI addresses. A container with a choice of GPUs is not
          privileged.
      swift_container_workdir:
        type: str
        default: /workspace/ms-swift
        description: Where docker exec lands.
      swift_container_privileged:
        type: bool
        default: true
        description: Whether the container is privileged.
      swift_container_groups:
        type: list
        elements: str
        default: [video]
        description: Extra groups. The numeric groups of the host's GPU devices are always added.
      swift_container_devices:
        type: list
        elements: str
        default: []
        description: Devices besides /dev/dri, /dev/mxcd and, where it exists, /dev/infiniband.
      swift_container_security_opts:
        type: list
        elements: str
        default: [seccomp=unconfined, apparmor=unconfined]
        description: Docker's security options.
      swift_container_shm_size:
        type: raw
        default: 100G
        description: The least size of /dev/shm that verification accepts. docker_host_shm_size provides it.
      swift_container_memlock:
        type: raw
        default: unlimited
        description: The limit on locked memory, as a size or unlimited.
      swift_container_nofile:
        type: int
        description: The limit on open files. Unset, it is the engine's; jobs of train.yml raise their own.
      swift_container_restart_policy:
        type: str
        default: unless-stopped
        choices:
          [unless-stopped, on-failure, "no", "", null, Unless-stopped, Unless-Stopped, UNLESS-STOPPED, On-failure,
           On-Failure, ON-FAILURE, "No", "NO", "false", "False", "FALSE"]
        description: >-
          When Docker restarts the container. always is not offered, since it would bring a container that was set aside
          back at the next boot.
      swift_container_log_size:
        type: raw
        default: 100M
        description: The size of each of the container's three log files.
      swift_container_verify_command:
        type: raw
        default: []
        description: >-
          The test on the GPUs, run in the container with METAX_EXPECTED_GPUS set. Empty, it is a small torch
          operation on each GPU.
      swift_container_verify_timeout:
        type: int
        default: 180
        description: Seconds that the test on the GPUs may take.
      swift_container_strict_driver:
        type: bool
        default: false
        description: Whether a launch is refused unless the image's MACA version is known to go with the driver version.
      swift_container_rollback_releases:
        type: list
        elements: str
        default: []
        description: The releases that rollback.yml rejects. Empty, it rejects those of the newest rollout.
      swift_container_accept_releases:
        type: list
        elements: str
        default: []
        description: Releases that a rollback has rejected, and that may now run again.
      swift_container_command:
        type: raw
        default: []
        description: A server to run in place of the idle process, such as swift deploy with its arguments.
      swift_container_ready_url:
        type: str
        description: The address at which the server of swift_container_command answers once it is ready.
      swift_container_ready_timeout:
        type: int
        default: 900
        description: Seconds that a server or a helper may take to get ready.
      swift_container_smoke_test:
        type: bool
        default: false
        description: Whether verification also trains a tiny model, within swift_container_verify_timeout.
      swift_container_smoke_args:
        type: raw
        default: []
        description: More arguments of swift sft for the smoke test.
