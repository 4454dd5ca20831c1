---
# Copy this folder, then list your nodes. Ansible needs SSH to each, and sudo there.
metax_builder: # Builds the image once for all. It needs no GPU, but the internet or mirrors.
  hosts:
    builder.example.com:
metax_gpu:
  children:
    rack1:
      hosts:
        gpu[01:04].example.com:
    rack2:
      hosts:
        gpu[05:08].example.com:
