---
# One run over a fleet in which each node has its own trouble. The tests start it, since it has to fail.
scenario:
  test_sequence:
    - create
    - verify
    - destroy
