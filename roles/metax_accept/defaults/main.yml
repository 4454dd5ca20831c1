---
# `make docs` writes this file from meta/argument_specs.yml.
metax_accept_duration: 60s
metax_accept_network: true
metax_accept_warning_percent: 5
metax_accept_fault_percent: 8
metax_accept_baseline: null
metax_accept_timeout: 180
metax_accept_device: cuda
metax_accept_perf_paths:
  - /opt/maca/samples/mccl_tests/perf/mccl_perf/all_reduce_perf
  - /opt/maca/tools/communication/mccl/mccl_perf/all_reduce_perf
metax_accept_perf_launcher: /opt/maca/ompi/bin/mpirun --allow-run-as-root -mca pml ^ucx -mca osc ^ucx -mca btl ^openib
