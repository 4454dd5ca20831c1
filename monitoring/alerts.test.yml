---
# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: A fault fires once it has lasted, and clears when it has gone
    interval: 1m
    input_series:
      - series: metax_monitor_findings{node="gpu1", code="link_down", severity="fault", bus_id="0000:5b:00.0"}
        values: _x5 1x5 stale
    alert_rule_test:
      - {eval_time: 6m, alertname: MetaxLinkDown, exp_alerts: []}
      - eval_time: 7m
        alertname: MetaxLinkDown
        exp_alerts:
          - exp_labels: {node: gpu1, code: link_down, severity: critical, bus_id: "0000:5b:00.0"}
            exp_annotations:
              summary: link_down on gpu1, GPU 0000:5b:00.0
              remedy: >-
                Save a support bundle, then reboot the node when idle; have the link's bridge reseated if it returns.
              runbook_url: docs/findings.md#links
      - {eval_time: 11m, alertname: MetaxLinkDown, exp_alerts: []}

  - name: A finding that comes and goes fires nothing
    interval: 1m
    input_series:
      - series: metax_monitor_findings{node="gpu1", code="temperature_critical", severity="fault"}
        values: 1 1 stale 1 1 stale 1 1 stale
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[10m])', eval_time: 9m, exp_samples: []}

  - name: A hung mx-smi
    interval: 1m
    input_series:
      - series: metax_monitor_findings{node="gpu1", code="smi_timeout", severity="unknown"}
        values: 1x5
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples: [{labels: '{alertname="MetaxSmiTimeout", severity="critical"}', value: 1}]

  - name: A stopped timer, with and without the node's clock; a clock that is wrong fires nothing
    interval: 1m
    input_series:
      - {series: 'metax_monitor_timestamp_seconds{node="stopped", instance="a"}', values: 0+60x3 180x10}
      - {series: 'metax_monitor_interval_seconds{node="stopped", instance="a"}', values: 60x14}
      - {series: 'node_time_seconds{instance="a"}', values: 59+60x14}
      - {series: 'metax_monitor_timestamp_seconds{node="clockless", instance="b"}', values: 0+60x2 120x11}
      - {series: 'metax_monitor_interval_seconds{node="clockless", instance="b"}', values: 60x14}
      - {series: 'metax_monitor_timestamp_seconds{node="behind", instance="c"}', values: -900+60x14}
      - {series: 'metax_monitor_interval_seconds{node="behind", instance="c"}', values: 60x14}
      - {series: 'node_time_seconds{instance="c"}', values: -841+60x14}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 5m, exp_samples: []}
      - expr: count by (alertname, node) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="MetaxMonitorStale", node="stopped"}', value: 1}
          - {labels: '{alertname="MetaxMonitorStale", node="clockless"}', value: 1}

  - name: Each of the other alerts, and a job of which only one rank shows progress
    interval: 1m
    input_series:
      - {series: 'metax_monitor_timestamp_seconds{node="gone"}', values: 0 stale}
      - {series: 'metax_monitor_failed{node="gpu1", part="history"}', values: 1x100}
      - {series: 'metax_monitor_paused{node="gpu1"}', values: 1x100}
      - {series: 'metax_node_gate{node="gpu1", state="unknown"}', values: 1x100}
      - {series: 'metax_node_quarantined{node="gpu1"}', values: 1x100}
      - {series: 'metax_node_quarantine_drain{node="gpu1", state="capped"}', values: 1x100}
      - {series: 'metax_node_quarantine_drain{node="gpu2", state="drained"}', values: 1x100}
      - {series: 'metax_job_running{node="gpu1", name="hung", id="1"}', values: 1x100}
      - {series: 'metax_job_progress_timestamp_seconds{node="gpu1", name="hung", id="1"}', values: 0x100}
      - {series: 'metax_job_running{node="gpu1", name="over", id="2"}', values: 0x100}
      - {series: 'metax_job_progress_timestamp_seconds{node="gpu1", name="over", id="2"}', values: 0x100}
      - {series: 'metax_job_running{node="gpu2", name="well", id="3"}', values: 1x100}
      - {series: 'metax_job_progress_timestamp_seconds{node="gpu2", name="well", id="3"}', values: 0x100}
      - {series: 'metax_job_progress_timestamp_seconds{node="gpu3", name="well", id="3"}', values: 0+60x100}
    promql_expr_test:
      - expr: count by (alertname, node, name) (ALERTS{alertstate="firing"})
        eval_time: 95m
        exp_samples:
          - {labels: '{alertname="MetaxMonitorMissing", node="gone"}', value: 1}
          - {labels: '{alertname="MetaxMonitorPartFailed", node="gpu1"}', value: 1}
          - {labels: '{alertname="MetaxMonitorPaused", node="gpu1"}', value: 1}
          - {labels: '{alertname="MetaxGateUnknown", node="gpu1"}', value: 1}
          - {labels: '{alertname="MetaxQuarantined", node="gpu1"}', value: 1}
          - {labels: '{alertname="MetaxQuarantineNotDrained", node="gpu1"}', value: 1}
          - {labels: '{alertname="MetaxJobStalled", name="hung"}', value: 1}
