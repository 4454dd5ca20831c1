---
# Switches, rollbacks and their interruptions. The nodes pull ready images, so nothing is built.
scenario:
  name: rollout
