---
# `make docs` writes this file from meta/argument_specs.yml.
swift_containers: null  # noqa: var-naming[no-role-prefix]
swift_container_name: swift
swift_container_env: {}
swift_container_volumes: ["/srv/swift/output:/workspace/ms-swift/output", "/srv/swift/cache:/root/.cache/modelscope"]
swift_container_extra_volumes: []
swift_container_options: {}
swift_container_services: {}
swift_container_gpus: all
swift_container_workdir: /workspace/ms-swift
swift_container_privileged: true
swift_container_groups: [video]
swift_container_devices: []
swift_container_security_opts: [seccomp=unconfined, apparmor=unconfined]
swift_container_shm_size: 100G
swift_container_memlock: unlimited
swift_container_nofile: null
swift_container_restart_policy: unless-stopped
swift_container_log_size: 100M
swift_container_verify_command: []
swift_container_verify_timeout: 180
swift_container_strict_driver: false
swift_container_rollback_releases: []
swift_container_accept_releases: []
swift_container_command: []
swift_container_ready_url: null
swift_container_ready_timeout: 900
swift_container_smoke_test: false
swift_container_smoke_args: []
