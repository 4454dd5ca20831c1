---
# Acceptance of five nodes and of the network between them.
scenario:
  name: accept
