---
DOCUMENTATION:
  name: python_obstacle
  short_description: Say why a node's Python does not suit this ansible-core
  description: Used by preflight.yml, which must work where no module can run.
  options:
    _input: {description: The output of the command from python_question., type: str, required: true}
    core_version: {description: The version of ansible-core., type: str, required: true}

EXAMPLES: |
  obstacle: "{{ 'Python 3.6.8' | gpufleet.metax.python_obstacle(ansible_version.full) }}"

RETURN:
  _value: {description: The obstacle with its remedy or an empty text., type: str}
