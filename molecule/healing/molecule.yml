---
# Supervised jobs through faults, and rolling work on nodes that have jobs.
scenario:
  name: healing
