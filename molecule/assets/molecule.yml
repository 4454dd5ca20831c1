---
# Models and datasets on their way to the nodes, and signed addresses.
scenario:
  name: assets
