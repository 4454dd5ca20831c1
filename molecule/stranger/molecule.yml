---
# The collection as a user gets it: installed outside the checkout, and driven by the runbooks.
scenario:
  test_sequence:
    - destroy
    - create
    - verify
    - destroy
