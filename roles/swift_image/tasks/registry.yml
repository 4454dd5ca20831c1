---
- name: Get the registry's own image
  when: _swift_image_registry_plan.labels is none
  vars:
    _swift_image_access: "{{ _swift_image_registry_plan.access }}"
  block:
    - name: Lay out the logins
      ansible.builtin.import_tasks: access.yml

    - name: Pull Distribution
      community.docker.docker_image_pull:
        name: "{{ _swift_image_registry_plan.image }}"
      environment:
        DOCKER_CONFIG: "{{ _swift_image_access.folder }}"
      async: 1800
      poll: 2

    - name: Look at it
      gpufleet.metax.metax_plan:
        role: registry
      register: _swift_image_pulled_registry
  always:
    - name: Clean up
      ansible.builtin.import_tasks: forget.yml

- name: Write the registry's certificate, password and configuration
  gpufleet.metax.swift_registry_config:
    address: "{{ _swift_image_registry_plan.address }}"
    credentials: "{{ swift_image_credentials }}"
  register: _swift_image_registry_config

# It runs no job and keeps its data on the host, so here the module may replace the container.
- name: Start the registry
  community.docker.docker_container:
    name: "{{ _swift_image_registry_plan.name }}"
    image: "{{ _swift_image_registry_plan.image }}"
    pull: never
    entrypoint: [registry]
    command: [serve, /config/config.yml]
    labels: "{{ _swift_image_registry_plan.labels or _swift_image_pulled_registry.labels }}"
    env: {CONFIG_DIGEST: "{{ _swift_image_registry_config.digest }}"}
    network_mode: host
    volumes:
      - "{{ _swift_image_registry_config.config }}:/config:ro{{ ',z' if _swift_image_registry_config.relabel else '' }}"
      - "{{ _swift_image_registry_plan.folder }}:/data{{ ':z' if _swift_image_registry_config.relabel else '' }}"
    restart_policy: unless-stopped
    log_driver: json-file
    log_options: {max-size: 20m, max-file: "3"}
