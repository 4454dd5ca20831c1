---
# Ansible compares choices exactly, so each list goes on, after an empty text, with the other accepted spellings.
argument_specs:
  main:
    short_description: Accept idle nodes and the network between them
    description: >-
      Loads the GPUs of the play's idle nodes and the network between them, and names the slow or wrong ones. A busy
      node is deferred.
    options:
      metax_accept_duration:
        type: str
        default: 60s
        description: For how long the GPUs are loaded, such as 60s, 30m or 8h. A job's test takes at most 60 seconds.
      metax_accept_network:
        type: bool
        default: true
        description: Whether the network is tested too, in pairs of nodes.
      metax_accept_warning_percent:
        type: raw
        default: 5
        description: >-
          By how many percent a figure may be below its reference before it is measured again and, if it stays there,
          gives a warning. Give one number, or a mapping from figures to numbers.
      metax_accept_fault_percent:
        type: raw
        default: 8
        description: >-
          By how many percent a figure may be below its reference before the node fails. Give one number, or a mapping
          from figures to numbers.
      metax_accept_baseline:
        type: str
        description: >-
          A file on the controller with the fleet's saved medians. It is the reference for the kinds of node that it
          covers, and accept.yml adds the other kinds to it.
      metax_accept_timeout:
        type: int
        default: 180
        description: Seconds after which one stage of the test counts as hung.
      metax_accept_device:
        type: str
        default: cuda
        choices: [cuda, cpu, "", null, Cuda, CUDA, Cpu, CPU]
        description: >-
          What the test runs on. cpu runs it on two CPU ranks with gloo, which tries the TCP network and no GPU.
      metax_accept_perf_paths:
        type: list
        elements: str
        default:
          - /opt/maca/samples/mccl_tests/perf/mccl_perf/all_reduce_perf
          - /opt/maca/tools/communication/mccl/mccl_perf/all_reduce_perf
        description: >-
          Where MetaX's all_reduce_perf may be in the container. The test also runs the first one that it finds.
      metax_accept_perf_launcher:
        type: raw
        default: /opt/maca/ompi/bin/mpirun --allow-run-as-root -mca pml ^ucx -mca osc ^ucx -mca btl ^openib
        description: The command that starts all_reduce_perf. The option -n and the program are added to it.
