---
# The collection as a user gets it: installed outside the checkout, and driven by the runbooks.
scenario:
  name: stranger
