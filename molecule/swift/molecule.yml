---
# Real ms-swift from PyPI, on the CPU.
scenario:
  name: swift
