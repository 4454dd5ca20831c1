---
# Real ms-swift from PyPI, on the CPU.
scenario:
  test_sequence:
    - destroy
    - create
    - verify
    - destroy
