---
# A real kernel, under QEMU's software emulation.
scenario:
  name: vm
