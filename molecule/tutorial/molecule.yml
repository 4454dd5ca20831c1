---
# The tutorial, pasted into a shell: in the checkout, and with the collection installed from its tarball and from git.
scenario:
  name: tutorial
