---
# Described in meta/argument_specs.yml.
metax_health_fail_on: unknown
metax_health_temperature_warning: 100
metax_health_temperature_fault: 110
