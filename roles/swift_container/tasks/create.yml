---
- name: Create the candidate
  community.docker.docker_container:
    name: "{{ _swift_container_plan.switch.candidate }}"
    state: present
    pull: never
    # On any difference this module deletes before it creates, so it must never find one.
    comparisons: {"*": ignore}
    env: "{{ swift_container_env | gpufleet.metax.container_env }}"
    image: "{{ _swift_container_spec.image }}"
    labels: "{{ _swift_container_spec.labels }}"
    entrypoint: "{{ _swift_container_spec.entrypoint }}"
    command: "{{ _swift_container_spec.command }}"
    command_handling: correct
    init: "{{ _swift_container_spec.init }}"
    working_dir: "{{ _swift_container_spec.working_dir }}"
    network_mode: "{{ _swift_container_spec.network_mode }}"
    ipc_mode: "{{ _swift_container_spec.ipc_mode }}"
    uts: "{{ _swift_container_spec.uts }}"
    privileged: "{{ _swift_container_spec.privileged }}"
    groups: "{{ _swift_container_spec.groups }}"
    shm_size: "{{ _swift_container_spec.shm_size }}"
    ulimits: "{{ _swift_container_spec.ulimits }}"
    security_opts: "{{ _swift_container_spec.security_opts }}"
    devices: "{{ _swift_container_spec.devices }}"
    volumes: "{{ _swift_container_spec.volumes }}"
    restart_policy: "{{ _swift_container_spec.restart_policy }}"
    log_driver: "{{ _swift_container_spec.log_driver }}"
    log_options: "{{ _swift_container_spec.log_options }}"
  no_log: "{{ swift_container_env | gpufleet.metax.container_env | length > 0 }}"
  # A second operator may be creating it at the same moment.
  retries: 1
  delay: 1
