---
# Ansible compares choices exactly, so each list goes on, after an empty text, with the other accepted spellings.
argument_specs:
  main:
    short_description: The settings that all roles share, and the playbooks' final table
    description: >-
      Holds the variables that the other roles share. Run alone, it checks the settings of every role and changes
      nothing.
    options:
      metax_expected_gpus:
        type: int
        description: How many GPUs the node has. Unset, the PCI count is used, which cannot notice a lost card.
      metax_rdma_adapters:
        type: list
        elements: str
        default: []
        description: >-
          The RDMA adapters for training, which must then be up; an entry like ^mlx5_4 excludes one. If none is named,
          jobs use the adapters on a GPU's PCIe switch, or else all of them.
      metax_force_hosts:
        type: list
        elements: str
        default: []
        description: Nodes on which work goes ahead even though they are busy.
      metax_allowed_processes:
        type: list
        elements: str
        default: [mx-smi]
        description: Names of processes, such as monitoring agents, that may hold a GPU on an idle node.
      metax_scheduler:
        type: str
        default: none
        choices: [none, slurm, "", null, None, NONE, Slurm, SLURM]
        description: >-
          The site's scheduler. With slurm, a Slurm job makes its node busy, and a node is drained in Slurm for a change
          or a quarantine.
      metax_quarantine_max_nodes:
        type: int
        default: 4
        description: How many nodes of the cluster may be drained in Slurm for a quarantine at one time.
      metax_quarantine_max_share:
        type: str
        default: 10%
        description: >-
          The percentage of each Slurm partition that may be drained for a quarantine. One node is always allowed.
      metax_busy_command:
        type: raw
        default: []
        description: >-
          A command, run as root on the node, that asks the site's scheduler. Exit code 0 is idle, 1 is busy, and
          anything else counts as busy too.
      metax_busy_timeout:
        type: int
        default: 30
        description: Seconds that metax_busy_command, or a question to the scheduler, may take.
      metax_smi_timeout:
        type: int
        default: 30
        description: Seconds that a reading of mx-smi may take.
      metax_platform:
        type: str
        description: >-
          The node's package family (deb or rpm), or a known system to treat the node as. Unset, the node's tools
          decide.
      metax_repository_url:
        type: str
        default: https://repos.metax-tech.com
        description: The address of MetaX's package repositories, or of a mirror with the same paths below it.
      metax_rpm_key_url:
        type: str
        description: >-
          A key with which to check MetaX's RPMs. Unset, they are not checked, since it is unknown whether MetaX signs
          them.
      metax_package_timeout:
        type: int
        default: 1800
        description: Seconds for one installation with apt or dnf.
      metax_refresh_timeout:
        type: int
        default: 180
        description: Seconds for one refresh of package lists, or for fetching a key.
      metax_min_free_space:
        type: raw
        default: 100G
        description: The room for images that preflight asks for, about three times one image.
      metax_min_docker_version:
        type: str
        default: "20.10.10"
        description: >-
          The oldest engine that is installed or adopted. Older ones are said to break threads in recent images.
      metax_compare_images:
        type: bool
        default: false
        description: Whether status.yml lists each package in which the nodes' images differ.
      metax_report_json:
        type: str
        description: A file on the controller to write the final table and each node's facts to, as JSON.
      metax_report_prometheus:
        type: str
        description: A file on the controller to write the report to, as a textfile for Prometheus's node exporter.
      metax_report_html:
        type: str
        description: A file on the controller to write the report to, as one self-contained page.
      metax_notify:
        type: list
        elements: dict
        default: []
        no_log: true
        description: >-
          Chat webhooks that are told what has changed, each with kind (dingtalk, feishu, wecom or slack), url and
          optionally secret.
      metax_notify_folder:
        type: str
        default: ~/.local/state/metax-fleet/notify
        description: Where the controller remembers what each chat has been told.
      metax_bundle_folder:
        type: str
        default: support-bundles
        description: Where on the controller support_bundle.yml and first_day.yml put their archives.
      metax_rollout_batches:
        type: list
        elements: raw
        default: [2, 4, 8, 16]
        description: >-
          The sizes of the batches after the canary, as numbers or as percentages of the nodes that differ. The last
          one repeats.
      metax_rollout_max_failures:
        type: raw
        default: 0
        description: >-
          How many nodes, or what percentage, may fail before a rollout stops. A failed canary always stops it.
      metax_rollout_overrule:
        type: str
        description: The operator whose unfinished rollout this one may replace, spelt as in the refusal.
      metax_rollout_before_command:
        type: raw
        default: []
        description: >-
          A command, run as root on an idle node just before it is changed, that drains it in the site's scheduler.
      metax_rollout_after_command:
        type: raw
        default: []
        description: >-
          The command that gives a node back to the site's scheduler after a change. It gets METAX_NODE and
          METAX_OUTCOME.
      metax_rollout_command_timeout:
        type: int
        default: 600
        description: >-
          Seconds that metax_rollout_before_command, metax_rollout_after_command and each Slurm command around a change
          may take.
      metax_rollout_wait:
        type: int
        default: 0
        description: >-
          Seconds for which rollout.yml, upgrade_driver.yml and maintain.yml keep returning to nodes that they deferred.
      metax_interrupt_jobs:
        type: list
        elements: str
        default: []
        description: >-
          Jobs that rollout.yml, upgrade_driver.yml and maintain.yml may save, stop and resume in order to change their
          nodes.
      metax_maintain_command:
        type: raw
        default: []
        description: The command that maintain.yml runs as root on each idle node. It gets METAX_NODE.
      metax_maintain_reboot:
        type: bool
        default: false
        description: Whether maintain.yml reboots each node after metax_maintain_command.
      metax_maintain_timeout:
        type: int
        default: 3600
        description: Seconds that metax_maintain_command may take.
      metax_pool:
        type: str
        description: Nodes with the same pool are changed only while all of them are idle.
      metax_operator:
        type: str
        description: Your name in holds, locks and the audit log. Unset, it is USER@CONTROLLER.
      metax_lock_timeout:
        type: int
        default: 7200
        description: Seconds after which work under a node's lock is ended and the lock is free.
      metax_hold_reason:
        type: str
        description: Why hold.yml holds the nodes.
      metax_prune_containers:
        type: list
        elements: str
        default: []
        description: Containers that prune.yml and decommission.yml may remove although they hold files.
      metax_prune_cache_days:
        type: float
        default: 30
        description: prune.yml keeps build cache that was used within this many days.
      metax_decommission_hosts:
        type: list
        elements: str
        default: []
        description: The only nodes that decommission.yml acts on.
      metax_os_sources:
        type: list
        elements: str
        default: []
        description: >-
          Lines of a sources.list or .repo file to use in place of the node's own repositories, which are left as they
          are.
      metax_offline_bundle:
        type: str
        description: >-
          The folder of the offline bundle, which bundle.yml fills and the other playbooks then install from. At the
          site it may be on the controller, on one node or on shared storage.
      metax_offline_systems:
        type: str
        description: >-
          A file on the controller into which preflight.yml writes the nodes' systems and kernels. With that file,
          bundle.yml needs no contact with the nodes.
      metax_offline_maker:
        type: str
        default: localhost
        description: >-
          The inventory name of the machine with Docker on which bundle.yml builds the images and collects the packages.
      metax_offline_system_image:
        type: str
        description: >-
          An image of the node's system, in which bundle.yml collects its packages. Those of Debian, Ubuntu, Rocky Linux
          and AlmaLinux are known.
