---
argument_specs:
  main:
    short_description: Watch the GPUs from a systemd timer, and write metrics for the node exporter
    description: >-
      Installs or removes a systemd timer that checks the GPUs, writes metrics, and can keep new jobs off a faulty node.
    options:
      metax_monitor_enabled:
        type: bool
        default: false
        description: Whether the node has the monitor. False removes one that is there.
      metax_monitor_interval:
        type: int
        default: 60
        description: Seconds between two samples, up to 3600.
      metax_monitor_samples:
        type: int
        default: 3
        description: In how many samples in a row a finding must appear before it counts.
      metax_monitor_textfile_folder:
        type: str
        description: >-
          The folder of the node exporter's textfile collector. Unset, it is one of the usual folders that exists, or
          else Debian's.
      metax_monitor_quarantine:
        type: bool
        default: false
        description: Whether a lasting fault keeps new jobs off the node until unquarantine.yml clears the quarantine.
