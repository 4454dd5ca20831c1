---
# A builder behind private mirrors, and nodes that get its image in each of the ways.
scenario:
  name: delivery
