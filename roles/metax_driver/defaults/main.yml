---
# `make docs` writes this file from meta/argument_specs.yml.
metax_driver_version: null
metax_driver_add_repository: true
metax_driver_repository_url: null
metax_driver_key_url: null
metax_driver_headers_package: null
metax_driver_build_packages: [dkms, gcc, make]
metax_driver_files: []
metax_driver_run_arguments: [--, -f]
metax_driver_packages: [metax-driver, metax-linux, metax-linux-dkms, mxfw, mxsmt]
metax_driver_hold: true
metax_driver_parameters: {}
metax_driver_agents: []
metax_driver_agent_containers: []
metax_driver_stop_servers: []
metax_driver_reboot: never
metax_driver_reboot_timeout: 1800
metax_driver_one_way: false
