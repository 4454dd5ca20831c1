---
DOCUMENTATION:
  name: python_question
  short_description: A shell command that prints the versions of a node's Pythons
  description: Used by preflight.yml, which must work where no module can run.
  options:
    _input: {description: The value of ansible_python_interpreter., type: str}

EXAMPLES: |
  command: "{{ '/usr/bin/python3' | gpufleet.metax.python_question }}"

RETURN:
  _value: {description: The command., type: str}
