---
# Ansible compares choices exactly, so each list goes on, after an empty text, with the other spellings that we take.
argument_specs:
  main:
    short_description: Install or adopt the MetaX driver, load it and prove it
    options:
      metax_driver_version:
        type: raw
        description: >-
          The release to install, as 3.8.0 or 3.8.0.10. Unset, an installed driver is adopted and a missing one
          goes with the image's MACA release. Only upgrade_driver.yml changes an installed driver.
      metax_driver_add_repository:
        type: bool
        default: true
        description: False uses only the repositories that the node already has.
      metax_driver_repository_url:
        type: str
        description: The driver's apt or yum repository, for a mirror with paths of its own.
      metax_driver_key_url:
        type: str
        description: The apt repository's key. Unset, public.gpg.key under metax_repository_url.
      metax_driver_headers_package:
        type: str
        description: The running kernel's headers. Unset, linux-headers-RELEASE or kernel-devel-RELEASE.
      metax_driver_build_packages:
        type: list
        elements: str
        default: [dkms, gcc, make]
        description: What building the module needs. The vendor's own list is unknown.
      metax_driver_files:
        type: list
        elements: dict
        default: []
        description: >-
          The vendor's .run file, or all of a release's packages, in place of a repository. Each entry has src (a path
          on the controller, or an address that the node reads, which may be signed) and sha256.
      metax_driver_run_arguments:
        type: raw
        default: ["--", -f]
        description: What makes a .run file install unattended, according to third parties.
      metax_driver_packages:
        type: list
        elements: str
        default: [metax-driver, metax-linux, metax-linux-dkms, mxfw, mxsmt]
        description: The driver's packages, as far as they are installed. They are held, and kept for the way back.
      metax_driver_hold:
        type: bool
        default: true
        description: Whether to hold those packages against other upgrades. False does not release a hold.
      metax_driver_parameters:
        type: dict
        default: {}
        description: Parameters of the module, such as pri_mem_sz, spelt as sysfs shows them.
      metax_driver_agents:
        type: list
        elements: str
        default: []
        description: systemd units that hold a GPU, to stop while the driver changes.
      metax_driver_agent_containers:
        type: list
        elements: str
        default: []
        description: Containers that are no job. They may hold a GPU on an idle node, and stop while the driver changes.
      metax_driver_stop_servers:
        type: list
        elements: str
        default: []
        description: Consent to stop these servers of ours while the driver changes. They must answer again afterwards.
      metax_driver_reboot:
        type: str
        default: never
        choices:
          [never, needed, always, "", null, Never, NEVER, Needed, NEEDED, Always, ALWAYS, "yes", "Yes", "YES", "no",
           "No", "NO", "true", "True", "TRUE", "false", "False", "FALSE"]
        description: When upgrade_driver.yml may reboot a node. It is needed if the module cannot be unloaded.
      metax_driver_reboot_timeout:
        type: int
        default: 1800
        description: Seconds to wait for a node that reboots.
      metax_driver_one_way:
        type: bool
        default: false
        description: Consent to change a driver whose installer is gone, so that it cannot be restored.
