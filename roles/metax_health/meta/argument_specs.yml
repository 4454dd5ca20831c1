---
argument_specs:
  main:
    short_description: Check the health of the GPUs
    options:
      metax_health_fail_on:
        type: str
        default: unknown
        description: The best status that fails the node, one of degraded, unknown, unhealthy and never.
      metax_health_temperature_warning:
        type: float
        default: 100
        description: Degrees Celsius over which a GPU gives a warning.
      metax_health_temperature_fault:
        type: float
        default: 110
        description: Degrees Celsius over which a GPU is at fault.
