---
# A fleet of release 0.1.0, taken over by this checkout.
scenario:
  name: upgrade
