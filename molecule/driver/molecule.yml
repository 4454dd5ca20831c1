---
# The driver's life under apt and dnf, and from files.
scenario:
  name: driver
