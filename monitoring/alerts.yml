---
# Prometheus rules for the metrics of the role metax_monitor. Each runbook_url is a page of the collection's manual.
groups:
  - name: metax-fleet
    rules:
      - alert: MetaxMonitorStale
        # By the node's own clock where the exporter gives it, since Prometheus's may differ.
        expr: >-
          (node_time_seconds or on (job, instance) timestamp(metax_monitor_timestamp_seconds))
          - on (job, instance) group_right () (metax_monitor_timestamp_seconds + metax_monitor_interval_seconds) > 5
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The monitor of {{ $labels.node }} has stopped, so its metrics are old
          remedy: Read 'journalctl -u metax-monitor' on the node, and run site.yml.
          runbook_url: docs/monitoring.md#alerts
      - alert: MetaxMonitorMissing
        expr: max_over_time(metax_monitor_timestamp_seconds[1d]) unless metax_monitor_timestamp_seconds
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The metrics of {{ $labels.node }} have gone
          remedy: Check the node and its exporter. Silence this for a day where you have turned the monitor off.
          runbook_url: docs/monitoring.md#alerts
      - alert: MetaxMonitorPartFailed
        expr: metax_monitor_failed{part!="health"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The monitor of {{ $labels.node }} cannot read its {{ $labels.part }}
          remedy: Read 'journalctl -u metax-monitor' on the node.
          runbook_url: docs/monitoring.md#alerts
      - alert: MetaxMonitorPaused
        expr: metax_monitor_paused == 1
        for: 90m
        labels: {severity: warning}
        annotations:
          summary: A change of the driver or maintenance on {{ $labels.node }} does not end
          remedy: Run status.yml, which names the operator.
          runbook_url: docs/monitoring.md#alerts
      - alert: MetaxGateUnknown
        expr: metax_node_gate{state="unknown"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Nobody can tell whether {{ $labels.node }} is idle
          remedy: Run status.yml, which names what does not answer.
          runbook_url: docs/monitoring.md#alerts
      - alert: MetaxQuarantined
        expr: metax_node_quarantined == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} is in quarantine"
          remedy: Run status.yml for the reason. Mend the node, pass accept.yml, then run unquarantine.yml.
          runbook_url: docs/quarantine.md#clearing-it
      - alert: MetaxQuarantineNotDrained
        expr: metax_node_quarantine_drain{state=~"capped|unknown"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Slurm may still start jobs on {{ $labels.node }}, whose drain is {{ $labels.state }}
          remedy: If many nodes show one finding, suspect its threshold. Otherwise drain the node yourself.
          runbook_url: docs/quarantine.md#the-cap
      - alert: MetaxJobStalled
        expr: >-
          time() - max by (name, id) (metax_job_progress_timestamp_seconds) > 3600
          and max by (name, id) (metax_job_running) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Job {{ $labels.name }} has made no progress for an hour
          remedy: Run jobs.yml, and read the job's logs.
          runbook_url: docs/training.md#success-and-hangs
  # `make docs` writes the rest from the table of findings.
  - name: metax-findings
    rules:
      - alert: MetaxSmiMissing
        expr: metax_monitor_findings{code="smi_missing"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: smi_missing on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Install the driver with site.yml.
          runbook_url: docs/findings.md#no-answer
      - alert: MetaxSmiTimeout
        expr: metax_monitor_findings{code="smi_timeout"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: smi_timeout on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Read the kernel log; if mx-smi stays hung, reboot the node when idle.
          runbook_url: docs/findings.md#no-answer
      - alert: MetaxSmiNotUnderstood
        expr: metax_monitor_findings{code="smi_not_understood"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: smi_not_understood on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Run that command on the node, and report its output if the GPUs look well.
          runbook_url: docs/findings.md#no-answer
      - alert: MetaxSmiQueryFailed
        expr: metax_monitor_findings{code="smi_query_failed"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: smi_query_failed on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Check that the driver and the firmware are new enough for this query.
          runbook_url: docs/findings.md#no-answer
      - alert: MetaxGpuMissingFromPci
        expr: metax_monitor_findings{code="gpu_missing_from_pci"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: gpu_missing_from_pci on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Save a support bundle, then power-cycle the node; reseat the card if need be.
          runbook_url: docs/findings.md#the-cards-are-not-all-there
      - alert: MetaxGpuMissingFromDriver
        expr: metax_monitor_findings{code="gpu_missing_from_driver"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: gpu_missing_from_driver on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Save a support bundle, then reboot the node when idle.
          runbook_url: docs/findings.md#the-cards-are-not-all-there
      - alert: MetaxGpuCountAboveExpected
        expr: metax_monitor_findings{code="gpu_count_above_expected"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: gpu_count_above_expected on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Correct metax_expected_gpus for this node.
          runbook_url: docs/findings.md#the-cards-are-not-all-there
      - alert: MetaxGpuUnavailable
        expr: metax_monitor_findings{code="gpu_unavailable"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: gpu_unavailable on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Save a support bundle, then reboot the node when idle; call the vendor if it returns.
          runbook_url: docs/findings.md#the-cards-are-not-all-there
      - alert: MetaxTemperatureHigh
        expr: metax_monitor_findings{code="temperature_high"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: temperature_high on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Check the fans and the inlet air.
          runbook_url: docs/findings.md#heat-and-power
      - alert: MetaxTemperatureCritical
        expr: metax_monitor_findings{code="temperature_critical"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: temperature_critical on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Move the work off the node and check its cooling.
          runbook_url: docs/findings.md#heat-and-power
      - alert: MetaxEccCorrectable
        expr: metax_monitor_findings{code="ecc_correctable"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: ecc_correctable on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Watch whether the count grows.
          runbook_url: docs/findings.md#memory
      - alert: MetaxEccUncorrectable
        expr: metax_monitor_findings{code="ecc_uncorrectable"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: ecc_uncorrectable on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Distrust recent results from this GPU, and call the vendor.
          runbook_url: docs/findings.md#memory
      - alert: MetaxRetiredPages
        expr: metax_monitor_findings{code="retired_pages"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: retired_pages on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Watch whether the count grows.
          runbook_url: docs/findings.md#memory
      - alert: MetaxRetiredPagesExcessive
        expr: metax_monitor_findings{code="retired_pages_excessive"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: retired_pages_excessive on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Have the card replaced.
          runbook_url: docs/findings.md#memory
      - alert: MetaxPcieNarrow
        expr: metax_monitor_findings{code="pcie_narrow"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: pcie_narrow on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Power the idle node off, and reseat the card and its riser.
          runbook_url: docs/findings.md#links
      - alert: MetaxPcieSlow
        expr: metax_monitor_findings{code="pcie_slow"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: pcie_slow on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Check the slot's generation in the BIOS; on a Gen4 node set pcie_speed_gts to 16.
          runbook_url: docs/findings.md#links
      - alert: MetaxLinkDown
        expr: metax_monitor_findings{code="link_down"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: link_down on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Save a support bundle, then reboot the node when idle; have the link's bridge reseated if it returns.
          runbook_url: docs/findings.md#links
      - alert: MetaxLinkNarrow
        expr: metax_monitor_findings{code="link_narrow"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: link_narrow on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Save a support bundle, then reboot the node when idle; have the link's bridge reseated if it returns.
          runbook_url: docs/findings.md#links
      - alert: MetaxLinkSlow
        expr: metax_monitor_findings{code="link_slow"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: link_slow on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Watch the link's error counts.
          runbook_url: docs/findings.md#links
      - alert: MetaxLinkCorrectable
        expr: metax_monitor_findings{code="link_correctable"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: link_correctable on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Watch whether the count grows.
          runbook_url: docs/findings.md#links
      - alert: MetaxLinkUncorrectable
        expr: metax_monitor_findings{code="link_uncorrectable"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: link_uncorrectable on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Save a support bundle, then reboot the node when idle; have the link's bridge reseated if it returns.
          runbook_url: docs/findings.md#links
      - alert: MetaxThrottled
        expr: metax_monitor_findings{code="throttled"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: throttled on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Check the cooling or the power supply, as the reason says.
          runbook_url: docs/findings.md#heat-and-power
      - alert: MetaxKernelErrors
        expr: metax_monitor_findings{code="kernel_errors"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: kernel_errors on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Read the kernel log. An application's bug can cause these too.
          runbook_url: docs/findings.md#driver-and-firmware
      - alert: MetaxKernelLogUnreadable
        expr: metax_monitor_findings{code="kernel_log_unreadable"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: kernel_log_unreadable on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Run dmesg on the node.
          runbook_url: docs/findings.md#no-answer
      - alert: MetaxDeviceNodeMissing
        expr: metax_monitor_findings{code="device_node_missing"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: device_node_missing on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Reboot the node when idle.
          runbook_url: docs/findings.md#the-cards-are-not-all-there
      - alert: MetaxDriverReloadPending
        expr: metax_monitor_findings{code="driver_reload_pending"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: driver_reload_pending on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Run upgrade_driver.yml.
          runbook_url: docs/findings.md#driver-and-firmware
      - alert: MetaxDriverNotInstalled
        expr: metax_monitor_findings{code="driver_not_installed"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: driver_not_installed on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Run site.yml before the next boot, or the GPUs will be gone after it.
          runbook_url: docs/findings.md#driver-and-firmware
      - alert: MetaxFirmwareMixed
        expr: metax_monitor_findings{code="firmware_mixed"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: firmware_mixed on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Ask the vendor which firmware all the cards should have.
          runbook_url: docs/findings.md#driver-and-firmware
      - alert: MetaxRdmaPortDown
        expr: metax_monitor_findings{code="rdma_port_down"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: rdma_port_down on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Check the cable, the switch's port and the subnet manager.
          runbook_url: docs/findings.md#rdma
      - alert: MetaxRdmaAdapterMissing
        expr: metax_monitor_findings{code="rdma_adapter_missing"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: rdma_adapter_missing on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Power-cycle the node when idle, or correct metax_rdma_adapters.
          runbook_url: docs/findings.md#rdma
      - alert: MetaxRdmaPortInactive
        expr: metax_monitor_findings{code="rdma_port_inactive"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: rdma_port_inactive on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Check its cable, or exclude an unused port in metax_rdma_adapters.
          runbook_url: docs/findings.md#rdma
      - alert: MetaxRdmaAdapterGone
        expr: metax_monitor_findings{code="rdma_adapter_gone"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: rdma_adapter_gone on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Read the kernel log, or exclude a removed adapter in metax_rdma_adapters.
          runbook_url: docs/findings.md#rdma
      - alert: MetaxRdmaRateLow
        expr: metax_monitor_findings{code="rdma_rate_low"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: rdma_rate_low on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Reseat or change the cable.
          runbook_url: docs/findings.md#rdma
      - alert: MetaxRdmaMtuDiffers
        expr: metax_monitor_findings{code="rdma_mtu_differs"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: rdma_mtu_differs on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Give all the fabric's interfaces one MTU.
          runbook_url: docs/findings.md#rdma
      - alert: MetaxRdmaErrors
        expr: metax_monitor_findings{code="rdma_errors"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: rdma_errors on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Clean or change the cable. Discards alone may be congestion.
          runbook_url: docs/findings.md#rdma
      - alert: MetaxRdmaUnreadable
        expr: metax_monitor_findings{code="rdma_unreadable"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: rdma_unreadable on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Read the kernel log for the adapter's driver.
          runbook_url: docs/findings.md#rdma
      - alert: MetaxMonitorFailed
        expr: metax_monitor_findings{code="monitor_failed"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: monitor_failed on {{ $labels.node }}{{ with $labels.bus_id }}, GPU {{ . }}{{ end }}
          remedy: >-
            Read 'journalctl -u metax-monitor' on the node.
          runbook_url: docs/findings.md#no-answer
