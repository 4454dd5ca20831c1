---
- name: Tell systemd which mounts Docker needs
  ansible.builtin.include_tasks: mounts.yml
  when: _docker_host_plan.mounts is defined

- name: Install the engine, buildx and requests
  gpufleet.metax.metax_step:
    step: "{{ _docker_host_plan.install }}"
  when: _docker_host_plan.install is defined

- name: Merge the options into daemon.json
  gpufleet.metax.metax_step:
    step: "{{ _docker_host_plan.daemon_options }}"
  when: _docker_host_plan.daemon_options is defined

- name: Start Docker, now and at boot
  gpufleet.metax.metax_step:
    step: "{{ _docker_host_plan.start }}"
  when: _docker_host_plan.start is defined

- name: Size /dev/shm for the next boot
  ansible.builtin.lineinfile:
    path: /etc/fstab
    regexp: '^\s*[^#\s]\S*\s+/dev/shm/?\s'
    line: "{{ _docker_host_plan.fstab_line }}"
    create: true
    mode: "0644"
    backup: true
  when: _docker_host_plan.fstab_line is defined

# ansible.posix.mount would unmount it, with a job's files in it, if the remount failed.
- name: Grow /dev/shm in place  # noqa: command-instead-of-module
  ansible.builtin.command:
    argv: [mount, -o, "remount,size={{ _docker_host_plan.shm_size }}", /dev/shm]
  timeout: 60
  changed_when: true
  when: _docker_host_plan.shm_size is defined

- name: Prove Docker and /dev/shm
  gpufleet.metax.metax_plan:
    role: docker_host
    expect_done: true
  register: _docker_host_plan
