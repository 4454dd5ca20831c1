---
# Every recipe on one builder, and each check of a build made to fail.
scenario:
  name: matrix
