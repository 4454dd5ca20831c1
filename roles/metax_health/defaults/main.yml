---
# `make docs` writes this file from meta/argument_specs.yml.
metax_health_fail_on: unknown
metax_health_thresholds: {}
metax_health_ignore: []
metax_health_rules: []
metax_health_level: passive
metax_health_active_timeout: 300
metax_health_active_least_share: 0.8
