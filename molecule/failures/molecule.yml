---
# One run over a fleet in which each node has its own trouble.
scenario:
  name: failures
