---
# The timer on each node, with real Slurm, node exporter, Prometheus and Alertmanager.
scenario:
  name: monitor
