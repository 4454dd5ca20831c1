---
# One node from each of three Debian suites: old, current and coming versions of Docker, Python, apt and dnf.
scenario:
  name: suites
