---
# Ansible compares choices exactly, so each list goes on, after an empty text, with the other spellings that we take.
argument_specs:
  main:
    short_description: Accept idle nodes and the network between them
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
          A figure that is so far below its reference is measured again, and gives a warning if it stays there. One
          number, or a mapping from figures to numbers.
      metax_accept_fault_percent:
        type: raw
        default: 8
        description: A figure that is so far below its reference fails the node. It has the same forms.
      metax_accept_baseline:
        type: str
        description: >-
          A file on the controller with saved medians. It is the reference for the kinds of node that it has, and
          accept.yml adds the others.
      metax_accept_timeout:
        type: int
        default: 180
        description: Seconds after which one stage of the test counts as hung.
      metax_accept_device:
        type: str
        default: cuda
        choices: [cuda, cpu, "", null, Cuda, CUDA, Cpu, CPU]
        description: cpu runs the test on two CPU ranks with gloo, which tries the TCP network and no GPU.
      metax_accept_perf_paths:
        type: list
        elements: str
        default:
          - /opt/maca/samples/mccl_tests/perf/mccl_perf/all_reduce_perf
          - /opt/maca/tools/communication/mccl/mccl_perf/all_reduce_perf
        description: Where MetaX's all_reduce_perf may be in the container. The first that is there runs too.
      metax_accept_perf_launcher:
        type: raw
        default: /opt/maca/ompi/bin/mpirun --allow-run-as-root -mca pml ^ucx -mca osc ^ucx -mca btl ^openib
        description: The command that starts it. The option -n and the program follow.
