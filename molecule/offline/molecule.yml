---
# A bundle, and a site that has nothing else.
scenario:
  name: offline
