---
argument_specs:
  main:
    short_description: The settings that all roles share, and the playbooks' final table
    options:
      metax_expected_gpus:
        type: int
        description: How many GPUs the node has. Unset, the PCI count is used, which cannot notice a lost card.
      metax_force_hosts:
        type: list
        elements: str
        default: []
        description: Hosts on which work goes ahead even though they are busy.
      metax_allowed_processes:
        type: list
        elements: str
        default: [mx-smi]
        description: Names of processes, such as monitoring agents, that may hold a GPU on an idle node.
      metax_busy_command:
        type: raw
        default: []
        description: >-
          A command, run as root on the node, that asks the site's scheduler. Exit code 0 is idle, 1 is busy, and
          anything else counts as busy too.
      metax_busy_timeout:
        type: int
        default: 30
        description: Seconds that metax_busy_command may take.
      metax_smi_timeout:
        type: int
        default: 30
        description: Seconds that a reading of mx-smi may take.
      metax_platform:
        type: str
        description: The known platform to treat an unknown one as.
      metax_repository_url:
        type: str
        default: https://repos.metax-tech.com
        description: MetaX's package server, or a mirror with the same paths below it.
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
          The oldest engine that preflight accepts. Older ones are said to break threads in recent images.
      metax_report_json:
        type: str
        description: A file on the controller to write the final table and each node's facts to, as JSON.
      metax_report_prometheus:
        type: str
        description: The same as a textfile for Prometheus's node exporter.
      metax_report_html:
        type: str
        description: The same as one self-contained page.
      metax_bundle_folder:
        type: str
        default: support-bundles
        description: Where on the controller support_bundle.yml puts its archives.
