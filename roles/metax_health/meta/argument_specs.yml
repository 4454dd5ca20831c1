---
# Ansible compares choices exactly, so each list goes on, after an empty text, with the other accepted spellings.
argument_specs:
  main:
    short_description: Check the health of the GPUs
    description: >-
      Checks the GPUs with mx-smi, the PCI bus and the kernel log, and fails a node whose health is bad or cannot be
      read.
    options:
      metax_health_fail_on:
        type: str
        default: unknown
        choices:
          [degraded, unknown, unhealthy, never, "", null, Degraded, DEGRADED, Unknown, UNKNOWN, Unhealthy, UNHEALTHY,
           Never, NEVER]
        description: The mildest health status that fails the node. Worse ones fail it too.
      metax_health_thresholds:
        type: dict
        default: {}
        description: Thresholds to change, under the names of the options of mx_smi_health.
      metax_health_ignore:
        type: list
        elements: str
        default: []
        description: Codes of findings that do not count.
      metax_health_rules:
        type: list
        elements: dict
        default: []
        description: >-
          The site's own checks, each with code, when (JMESPath over one GPU's facts) and optionally severity, message
          and action.
      metax_health_level:
        type: str
        default: passive
        choices: [passive, active, "", null, Passive, PASSIVE, Active, ACTIVE]
        description: >-
          How the GPUs are checked. passive only reads, and active also loads the GPUs of an idle node from the
          container.
      metax_health_active_timeout:
        type: int
        default: 300
        description: Seconds for each of the two parts of the active test.
      metax_health_active_least_share:
        type: float
        default: 0.8
        description: A GPU that is slower than this share of its node's median gives a warning.
