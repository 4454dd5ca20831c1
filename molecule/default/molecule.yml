---
# The lab's three nodes, from bare to converged, and then what a rerun must and must not do.
scenario:
  name: default
