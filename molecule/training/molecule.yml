---
# Jobs on the stand-in swift, and several containers on one node.
scenario:
  name: training
