---
# Ansible compares choices exactly, so each list goes on, after an empty text, with the other accepted spellings.
argument_specs:
  main:
    short_description: Start, watch, save, stop, resume or supervise a training job on the play's nodes
    description: >-
      Acts on one named job in the containers of the play's nodes. The job goes on when the controller leaves.
    options:
      swift_train_name:
        type: str
        description: The job's name, and that of its folder.
      swift_train_action:
        type: str
        default: start
        choices: [start, watch, stop, resume, logs, save, supervise, "", null, Start, START, Watch, WATCH, Stop, STOP,
                  Resume, RESUME, Logs, LOGS, Save, SAVE, Supervise, SUPERVISE]
        description: >-
          What to do with the job. start and supervise start the job or attach to it, and the other actions need only
          its name.
      swift_train_kind:
        type: str
        default: sft
        choices: [sft, pt, rlhf, megatron, megatron_pt, megatron_rlhf, smoke, script, "", null, Sft, SFT, Pt, PT, Rlhf,
                  RLHF, Megatron, MEGATRON, Megatron_pt, MEGATRON_PT, Megatron_rlhf, MEGATRON_RLHF, Smoke, SMOKE,
                  Script, SCRIPT]
        description: >-
          The subcommand of swift or megatron that the job runs, or smoke for the smoke test. megatron alone means
          megatron sft.
      swift_train_args:
        type: raw
        default: []
        description: >-
          The arguments of ms-swift, as a mapping of options or a list of words, which no shell sees. The option config,
          or the first word, may name a YAML or JSON file of options in the container.
      swift_train_script:
        type: str
        description: A bash or Python script in the container, to run in place of an ms-swift command.
      swift_train_env:
        type: dict
        no_log: true
        default: {}
        description: >-
          Environment variables for the job, such as hub tokens. They replace derived ones, and are kept out of the
          output.
      swift_train_output_folder:
        type: str
        default: /workspace/ms-swift/output
        description: Where in the container the job's folder goes.
      swift_train_processes:
        type: int
        description: >-
          The number of processes on each node. Unset, there is one for each device that the container's torch counts.
      swift_train_interface:
        type: str
        description: >-
          The network interface for MCCL and GLOO. Unset, it is the container's MCCL_SOCKET_IFNAME, or else the
          interface with the node's address, or else that of the default route.
      swift_train_adapters:
        type: list
        elements: str
        default: []
        description: The RDMA adapters for this job, in place of metax_rdma_adapters.
      swift_train_master_address:
        type: str
        description: >-
          The address at which the other nodes reach the job's first node. Unset, it is that node's address on
          swift_train_interface.
      swift_train_master_port:
        type: int
        description: >-
          The port at which the other nodes reach the job's first node. Unset, it is the first free port from 29500.
      swift_train_wait:
        type: bool
        default: true
        description: >-
          Whether to watch to the end. False returns at the first logged step, or after one step of supervise.
      swift_train_stall_timeout:
        type: int
        default: 3600
        description: Seconds without progress after which the job counts as hung.
      swift_train_stop_timeout:
        type: int
        default: 30
        description: Seconds between SIGTERM and SIGKILL when a job is stopped.
      swift_train_save_on_request:
        type: bool
        default: true
        description: Whether a job is started with the plugin that saves on request, and whether stop saves first.
      swift_train_save_timeout:
        type: int
        default: 900
        description: >-
          Seconds that a save may take, which covers the rest of the current step and the checkpoint after it.
      swift_train_spares:
        type: list
        elements: str
        default: []
        description: The nodes, or inventory groups, with which supervise may replace a node of the job.
      swift_train_max_attempts:
        type: int
        default: 3
        description: After so many attempts in a row without a newer checkpoint, supervise gives up.
      swift_train_accept_first:
        type: bool
        default: false
        description: Whether the job's nodes must pass the short form of acceptance before it is started or resumed.
      swift_train_accept_on_trouble:
        type: bool
        default: true
        description: >-
          Whether supervise runs the short form of acceptance after two crashes or hangs in a row with no visible fault,
          and on a spare before it is used.
      swift_train_log_lines:
        type: int
        default: 40
        description: How many lines from the end of each rank's log are shown by swift_train_action=logs.
      swift_train_log_folder:
        type: str
        description: A folder on the controller into which swift_train_action=logs fetches each rank's whole log.
