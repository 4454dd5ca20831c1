---
# A builder behind private mirrors, and nodes that get its image in each of the ways.
scenario:
  test_sequence:
    - destroy
    - create
    - verify
    - destroy
