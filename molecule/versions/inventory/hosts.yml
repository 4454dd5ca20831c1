---
metax_gpu:
  hosts:
    oldest:
      ansible_host: 172.29.77.81
      lab_node: {family: deb}
    newest:
      ansible_host: 172.29.77.82
      lab_node: {family: rpm}
