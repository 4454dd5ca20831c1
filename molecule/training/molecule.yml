---
# Jobs on the stand-in swift, and several containers on one node.
scenario:
  test_sequence:
    - destroy
    - create
    - converge
    - verify
    - destroy
