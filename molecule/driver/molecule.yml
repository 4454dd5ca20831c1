---
# The driver's life under apt and dnf, and from files.
scenario:
  test_sequence:
    - destroy
    - create
    - verify
    - destroy
