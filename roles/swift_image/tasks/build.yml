---
- name: Write the build context
  when: not _swift_image_build.running
  block:
    - name: Copy the build's tools
      ansible.builtin.copy:
        src: "{{ item }}"
        dest: "{{ _swift_image_build.folder }}/"
        mode: "0755"
        directory_mode: "0755"
      loop: [context, docker-with-log]

    - name: Write the Dockerfile and the lock file
      ansible.builtin.copy:
        content: "{{ _swift_image_build.files[item] }}"
        dest: "{{ _swift_image_build.folder }}/context/{{ item }}"
        mode: "0644"
      loop: "{{ _swift_image_build.files | list }}"

- name: Ask the gate
  gpufleet.metax.metax_step:
    step: "{{ _swift_image_build.clearance }}"
  register: _swift_image_clearance

- name: Lay out the build's secrets
  ansible.builtin.include_tasks: access.yml
  vars:
    _swift_image_access: "{{ _swift_image_build.access }}"
  when: _swift_image_clearance.cleared

- name: Start the build, detached from this connection
  community.docker.docker_image_build:
    name: "{{ _swift_image_plan.reference }}"
    path: "{{ _swift_image_build.folder }}/context"
    network: host
    docker_cli: "{{ _swift_image_build.folder }}/docker-with-log"
    secrets:
      - {id: netrc, type: file, src: "{{ _swift_image_build.access.folder }}/netrc"}
      - {id: proxy, type: file, src: "{{ _swift_image_build.access.folder }}/proxy"}
      - {id: ca, type: file, src: "{{ _swift_image_build.access.folder }}/ca"}
  environment:
    DOCKER_CONFIG: "{{ _swift_image_build.access.folder }}"
    # Otherwise buildx fetches a registry's tokens itself, without the CA that the engine trusts.
    BUILDKIT_NO_CLIENT_TOKEN: "1"
    # On the containerd store, a provenance record would give each rebuild a new ID.
    BUILDX_NO_DEFAULT_ATTESTATIONS: "1"
  async: "{{ _swift_image_build.timeout }}"
  poll: 0
  register: _swift_image_job
  when: _swift_image_clearance.cleared

- name: Follow the build
  gpufleet.metax.swift_build_wait:
    folder: "{{ _swift_image_build.folder }}"
    results_file: "{{ _swift_image_job.results_file | default(omit) }}"
    timeout: "{{ _swift_image_build.timeout }}"
  when: _swift_image_job.results_file is defined or _swift_image_clearance.running
