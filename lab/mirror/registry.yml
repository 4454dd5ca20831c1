---
version: 0.1
log:
  level: warn
storage:
  filesystem:
    rootdirectory: /srv/registry
http:
  addr: ":5000"
