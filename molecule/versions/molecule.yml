---
# The oldest and the newest ansible-core; the oldest on a hardened node with Python 3.7.
scenario:
  name: versions
