---
# Every recipe on one builder, and each check of a build made to fail.
scenario:
  test_sequence:
    - destroy
    - create
    - verify
    - destroy
