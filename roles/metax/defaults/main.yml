---
# Described in meta/argument_specs.yml.
metax_expected_gpus: null
metax_force_hosts: []
metax_allowed_processes: [mx-smi]
metax_busy_command: []
metax_busy_timeout: 30
metax_smi_timeout: 30
metax_platform: null
metax_repository_url: https://repos.metax-tech.com
metax_rpm_key_url: null
metax_package_timeout: 1800
metax_refresh_timeout: 180
