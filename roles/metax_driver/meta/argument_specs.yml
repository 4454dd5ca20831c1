---
# Ansible compares choices exactly, so each list goes on, after an empty text, with the other accepted spellings.
argument_specs:
  main:
    short_description: Install or adopt the MetaX driver, load it and prove it
    description: >-
      Installs the MetaX driver on a node that has none, loads it, and checks that mx-smi answers. It never replaces a
      driver.
    options:
      metax_driver_version:
        type: raw
        description: >-
          The driver version to install, such as 3.8.0 or 3.8.0.10; only upgrade_driver.yml changes an installed driver.
          Unset, an installed driver is adopted, and a node without one gets the version that goes with the image's
          MACA.
      metax_driver_add_repository:
        type: bool
        default: true
        description: >-
          Whether the driver's repository is added to the node. False uses only the repositories that the node already
          has.
      metax_driver_repository_url:
        type: str
        description: The driver's apt or yum repository, for a mirror with paths of its own.
      metax_driver_key_url:
        type: str
        description: The address of the apt repository's key. Unset, it is public.gpg.key under metax_repository_url.
      metax_driver_headers_package:
        type: str
        description: >-
          The package with the running kernel's headers. Unset, it is linux-headers-VERSION or kernel-devel-VERSION,
          with that kernel's version.
      metax_driver_build_packages:
        type: list
        elements: str
        default: [dkms, gcc, make]
        description: The packages that are needed to build the kernel module. The vendor's own list is unknown.
      metax_driver_files:
        type: list
        elements: dict
        default: []
        description: >-
          The vendor's .run file, or all packages of one driver version, in place of a repository. Each entry has src (a
          path on the controller, or an address that the node reads, which may be signed) and sha256.
      metax_driver_run_arguments:
        type: raw
        default: ["--", -f]
        description: The arguments that make a .run file install unattended, according to third parties.
      metax_driver_packages:
        type: list
        elements: str
        default: [metax-driver, metax-linux, metax-linux-dkms, mxfw, mxsmt]
        description: The driver's packages. Those that are installed get a package hold, and are kept for the way back.
      metax_driver_hold:
        type: bool
        default: true
        description: >-
          Whether the driver's packages are held against other upgrades. False does not lift an existing package hold.
      metax_driver_parameters:
        type: dict
        default: {}
        description: Parameters of the kernel module, such as pri_mem_sz, spelt as sysfs shows them.
      metax_driver_agents:
        type: list
        elements: str
        default: []
        description: systemd units that hold a GPU, to stop while the driver changes.
      metax_driver_agent_containers:
        type: list
        elements: str
        default: []
        description: >-
          Containers that do not count as jobs. They may hold a GPU on an idle node, and are stopped while the driver
          changes.
      metax_driver_stop_servers:
        type: list
        elements: str
        default: []
        description: >-
          The servers among the managed containers that may be stopped while the driver changes. They must answer again
          afterwards.
      metax_driver_reboot:
        type: str
        default: never
        choices:
          [never, needed, always, "", null, Never, NEVER, Needed, NEEDED, Always, ALWAYS, "yes", "Yes", "YES", "no",
           "No", "NO", "true", "True", "TRUE", "false", "False", "FALSE"]
        description: >-
          When upgrade_driver.yml may reboot a node. needed reboots only if the kernel module cannot be unloaded.
      metax_driver_reboot_timeout:
        type: int
        default: 1800
        description: Seconds to wait for a node that reboots.
      metax_driver_one_way:
        type: bool
        default: false
        description: Consent to change a driver whose installer is gone, so that it cannot be restored.
