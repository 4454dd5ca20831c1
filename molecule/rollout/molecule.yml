---
# Switches, rollbacks and their interruptions. The nodes pull ready images, so nothing is built.
scenario:
  test_sequence:
    - destroy
    - create
    - converge
    - verify
    - destroy
