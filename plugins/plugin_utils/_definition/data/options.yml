---
# The options of community.docker.docker_container that have no variable of ours.
# Each has its kind, its key in a Compose file, and the place in `docker inspect` from which it is imported.
allowed:
  blkio_weight: [number, blkio_config.weight, HostConfig.BlkioWeight]
  cap_drop: [capabilities, cap_drop, HostConfig.CapDrop]
  capabilities: [capabilities, cap_add, HostConfig.CapAdd]
  cgroup_parent: [text, cgroup_parent, HostConfig.CgroupParent]
  cgroupns_mode: [cgroups, cgroup, ""]
  cpu_period: [number, cpu_period, HostConfig.CpuPeriod]
  cpu_quota: [number, cpu_quota, HostConfig.CpuQuota]
  cpu_shares: [number, cpu_shares, HostConfig.CpuShares]
  cpus: [cpus, cpus, HostConfig.NanoCpus]
  cpuset_cpus: [cpuset, cpuset, HostConfig.CpusetCpus]
  # Compose has no key for this one, and passes over a key that begins with x-.
  cpuset_mems: [cpuset, x-cpuset_mems, HostConfig.CpusetMems]
  device_cgroup_rules: [list, device_cgroup_rules, HostConfig.DeviceCgroupRules]
  device_read_bps: [byte rates, blkio_config.device_read_bps, HostConfig.BlkioDeviceReadBps]
  device_read_iops: [rates, blkio_config.device_read_iops, HostConfig.BlkioDeviceReadIOps]
  device_write_bps: [byte rates, blkio_config.device_write_bps, HostConfig.BlkioDeviceWriteBps]
  device_write_iops: [rates, blkio_config.device_write_iops, HostConfig.BlkioDeviceWriteIOps]
  dns_opts: [list, dns_opt, HostConfig.DnsOptions]
  dns_search_domains: [list, dns_search, HostConfig.DnsSearch]
  dns_servers: [list, dns, HostConfig.Dns]
  domainname: [text, domainname, Config.Domainname]
  etc_hosts: [hosts, extra_hosts, HostConfig.ExtraHosts]
  exposed_ports: [list, expose, ""]
  healthcheck: [healthcheck, healthcheck, ""]
  hostname: [text, hostname, Config.Hostname]
  interactive: [switch, stdin_open, Config.OpenStdin]
  ipc_mode: [namespace, "", HostConfig.IpcMode]
  labels: [labels, labels, Config.Labels]
  links: [list, external_links, ""]
  mac_address: [text, mac_address, ""]
  memory: [size, mem_limit, HostConfig.Memory]
  memory_reservation: [size, mem_reservation, HostConfig.MemoryReservation]
  memory_swap: [limit, memswap_limit, HostConfig.MemorySwap]
  memory_swappiness: [number, mem_swappiness, HostConfig.MemorySwappiness]
  network_mode: [namespace, "", HostConfig.NetworkMode]
  oom_killer: [switch, oom_kill_disable, HostConfig.OomKillDisable]
  oom_score_adj: [number, oom_score_adj, HostConfig.OomScoreAdj]
  pid_mode: [namespace, pid, HostConfig.PidMode]
  pids_limit: [number, pids_limit, HostConfig.PidsLimit]
  platform: [text, platform, ""]
  published_ports: [ports, ports, HostConfig.PortBindings]
  read_only: [switch, read_only, HostConfig.ReadonlyRootfs]
  stop_signal: [text, stop_signal, Config.StopSignal]
  stop_timeout: [seconds, stop_grace_period, Config.StopTimeout]
  storage_opts: [mapping, storage_opt, HostConfig.StorageOpt]
  sysctls: [mapping, sysctls, HostConfig.Sysctls]
  tmpfs: [tmpfs, tmpfs, HostConfig.Tmpfs]
  tty: [switch, tty, Config.Tty]
  ulimits: [ulimits, "", HostConfig.Ulimits]
  user: [user, user, Config.User]
  userns_mode: [text, userns_mode, HostConfig.UsernsMode]
  uts: [namespace, "", HostConfig.UTSMode]
  volumes_from: [containers, volumes_from, ""]

# Other names of docker_container, docker run and Compose.
aliases:
  add_host: etc_hosts
  cap_add: capabilities
  cpuset: cpuset_cpus
  dns: dns_servers
  expose: exposed_ports
  exposed: exposed_ports
  extra_hosts: etc_hosts
  mem_limit: memory
  ports: published_ports
  ulimit: ulimits

# The others, by what a refusal says of them.
refused:
  has a variable of its own. Set swift_container_name: [name]
  has a variable of its own. Set swift_image_ref: [image]
  has a variable of its own. Set swift_container_command: [command, entrypoint]
  has a variable of its own. Set swift_container_env: [env, env_file]
  has a variable of its own. Set swift_container_workdir: [working_dir]
  has a variable of its own. Set swift_container_privileged: [privileged]
  has a variable of its own. Set swift_container_groups: [groups]
  has a variable of its own. Set swift_container_shm_size: [shm_size]
  has a variable of its own. Set swift_container_security_opts: [security_opts]
  has a variable of its own. Set swift_container_devices: [devices]
  has a variable of its own. Set swift_container_gpus: [device_requests]
  has a variable of its own. Set swift_container_volumes: [volumes, mounts, volume_driver]
  has a variable of its own. Set swift_container_restart_policy: [restart_policy, restart_retries]
  has a variable of its own. Set swift_container_log_size: [log_driver, log_options, log_opt]
  could delete the container's files. Take it out: [auto_remove, cleanup, keep_volumes]
  could end or freeze a job. Take it out: [state, recreate, restart, force_kill, forcekill, kill_signal, paused, detach]
  could hide a job from the gate. Take it out: [init, runtime]
  cannot go into the Compose file. Name one network in network_mode: [networks, networks_cli_compatible]
  cannot go into the Compose file. List the ports with their addresses in published_ports:
    [publish_all_ports, default_host_ip]
  is no longer offered by Docker. Take it out: [kernel_memory]
  steers the module, which the collection does itself. Take it out:
    [comparisons, container_default_behavior, command_handling, image_comparison, image_label_mismatch,
     image_name_mismatch, pull, pull_check_mode_behavior, output_logs, removal_wait_timeout, healthy_wait_timeout,
     api_version, docker_api_version, docker_host, docker_url, timeout, tls, tls_hostname, validate_certs, tls_verify,
     ca_path, ca_cert, tls_ca_cert, cacert_path, client_cert, tls_client_cert, cert_path, client_key, tls_client_key,
     key_path, use_ssh_client, debug]
