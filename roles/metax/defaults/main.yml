---
# `make docs` writes this file from meta/argument_specs.yml.
metax_expected_gpus: null
metax_force_hosts: []
metax_allowed_processes: [mx-smi]
metax_busy_command: []
metax_busy_timeout: 30
metax_smi_timeout: 30
metax_platform: null
metax_repository_url: "https://repos.metax-tech.com"
metax_rpm_key_url: null
metax_package_timeout: 1800
metax_refresh_timeout: 180
metax_min_free_space: 100G
metax_min_docker_version: 20.10.10
metax_compare_images: false
metax_report_json: null
metax_report_prometheus: null
metax_report_html: null
metax_bundle_folder: support-bundles
metax_rollout_batches: [2, 4, 8, 16]
metax_rollout_max_failures: 0
metax_rollout_overrule: null
metax_rollout_before_command: []
metax_rollout_after_command: []
metax_rollout_command_timeout: 600
metax_pool: null
metax_operator: null
metax_lock_timeout: 7200
metax_hold_reason: null
metax_prune_containers: []
metax_prune_cache_days: 30
metax_decommission_hosts: []
metax_os_sources: []
