---
# The lab's three nodes, from bare to converged, and then what a rerun must and must not do.
scenario:
  test_sequence:
    - destroy
    - create
    - check
    - verify tests/bare
    - converge
    - idempotence
    - verify tests/converged
    - destroy
