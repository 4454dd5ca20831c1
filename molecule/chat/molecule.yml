---
# A rack of light nodes, and the chats that hear of it.
scenario:
  name: chat
