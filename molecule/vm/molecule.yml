---
# A real kernel, under QEMU's software emulation.
scenario:
  test_sequence:
    - destroy
    - create
    - verify
    - destroy
