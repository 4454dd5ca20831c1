---
# Docker on hosts that others have set up: flags, bad settings and apt sources.
scenario:
  name: hosts
