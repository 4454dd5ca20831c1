---
# Ansible compares choices exactly, so each list goes on, after an empty text, with the other spellings that we take.
argument_specs:
  main:
    short_description: Start, watch, save, stop, resume or supervise a training job on the play's hosts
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
          What to do with the job. start and supervise start one, or attach to it if it exists. The others need only
          its name.
      swift_train_kind:
        type: str
        default: sft
        choices: [sft, pt, rlhf, megatron, megatron_pt, megatron_rlhf, smoke, script, "", null, Sft, SFT, Pt, PT, Rlhf,
                  RLHF, Megatron, MEGATRON, Megatron_pt, MEGATRON_PT, Megatron_rlhf, MEGATRON_RLHF, Smoke, SMOKE,
                  Script, SCRIPT]
        description: The command of swift or of megatron, where megatron alone is megatron sft, or the smoke test.
      swift_train_args:
        type: raw
        default: []
        description: >-
          Swift's arguments, as a mapping of options or a list of words. No shell sees them. The option config, or the
          first word, may name Swift's own YAML or JSON file in the container.
      swift_train_script:
        type: str
        description: A bash or Python script in the container to run instead.
      swift_train_env:
        type: dict
        no_log: true
        default: {}
        description: >-
          Variables for the job, hub tokens among them. They replace derived ones, and are kept out of the output.
      swift_train_output_folder:
        type: str
        default: /workspace/ms-swift/output
        description: Where in the container the job's folder goes.
      swift_train_processes:
        type: int
        description: Processes on each node. Unset, one for each device that the container's torch counts.
      swift_train_interface:
        type: str
        description: >-
          The interface for MCCL and GLOO. Unset, the container's MCCL_SOCKET_IFNAME, else the one with the node's
          address, else that of the default route.
      swift_train_adapters:
        type: list
        elements: str
        default: []
        description: The RDMA adapters for this job, in place of metax_rdma_adapters.
      swift_train_master_address:
        type: str
        description: How the others reach the first node. Unset, its address on that interface.
      swift_train_master_port:
        type: int
        description: Unset, the first free port from 29500 on the first node.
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
        description: Seconds between SIGTERM and SIGKILL.
      swift_train_save_on_request:
        type: bool
        default: true
        description: Whether a job is started with the plugin that saves on request, and whether stop saves first.
      swift_train_save_timeout:
        type: int
        default: 900
        description: Seconds for the rest of a step and the checkpoint after it.
      swift_train_spares:
        type: list
        elements: str
        default: []
        description: The hosts, or groups of them, with which supervise may replace a node of the job.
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
          Whether supervise runs that short form after two crashes or hangs in a row with no visible fault, and on a
          spare before it is used.
      swift_train_log_lines:
        type: int
        default: 40
        description: How many of each rank's last lines the action logs shows.
      swift_train_log_folder:
        type: str
        description: A folder on the controller, into which the action logs fetches each rank's whole log.
