---
# One run over a fleet in which each node has its own trouble. The tests start it, since it has to fail.
scenario:
  test_sequence:
    - destroy
    - create
    - verify
    - destroy
