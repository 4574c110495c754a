# Run with: promtool test rules alerts_test.yml
# In each case the instance "a" is at fault, and "b" is not.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - series: 'up{job="millrace-east",instance="a"}'
        values: 0x40
      - series: 'up{job="millrace",instance="b"}'
        values: 1x40
      - series: 'up{job="other",instance="b"}'
        values: 0x40
    alert_rule_test:
      - alertname: MillraceDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, job: millrace-east, severity: critical}
            exp_annotations: {summary: "a does not answer scrapes"}

  - interval: 1m
    input_series:
      - series: 'millrace_node_id{instance="a"}'
        values: 1x40
      - series: 'millrace_node_id{instance="b"}'
        values: 1x40
      - series: 'millrace_listening{instance="b"}'
        values: 1x40
    alert_rule_test:
      - alertname: MillraceShardStuck
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations: {summary: "A shard of a does not answer"}

  - interval: 1m
    input_series:
      - series: 'millrace_quorum_has_controller{instance="a"}'
        values: 0x40
      - series: 'millrace_quorum_has_controller{instance="b"}'
        values: 1x40
    alert_rule_test:
      - alertname: MillraceNoController
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations: {summary: "a is not in touch with a controller"}

  - interval: 1m
    input_series:
      - series: 'millrace_quorum_epoch{instance="a"}'
        values: 1+1x40
      - series: 'millrace_quorum_epoch{instance="b"}'
        values: 1x25 2x15
    alert_rule_test:
      - alertname: MillraceControllerChurn
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "a keeps seeing new controllers"}

  - interval: 1m
    input_series:
      - series: 'millrace_node_state{instance="a",state="fenced"}'
        values: 1x40
      - series: 'millrace_node_state{instance="b",state="running"}'
        values: 1x40
    alert_rule_test:
      - alertname: MillraceFenced
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, state: fenced, severity: warning}
            exp_annotations: {summary: "a is fenced, and leads nothing"}

  - interval: 1m
    input_series:
      - series: 'millrace_cluster_offline_partitions{instance="a"}'
        values: 3x40
      - series: 'millrace_cluster_offline_partitions{instance="b"}'
        values: 0x40
    alert_rule_test:
      - alertname: MillraceOfflinePartitions
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "3 partitions have no leader"}

  - interval: 1m
    input_series:
      - series: 'millrace_under_min_isr_partitions{instance="a"}'
        values: 1x40
      - series: 'millrace_under_min_isr_partitions{instance="b"}'
        values: 0x40
    alert_rule_test:
      - alertname: MillraceUnderMinIsr
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations: {summary: "a leads partitions that refuse acks=all"}

  - interval: 1m
    input_series:
      - series: 'millrace_under_replicated_partitions{instance="a"}'
        values: 1x40
      - series: 'millrace_under_replicated_partitions{instance="b"}'
        values: 0x25 1x15
    alert_rule_test:
      - alertname: MillraceUnderReplicated
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "a leads partitions with replicas out of sync"}

  - interval: 1m
    input_series:
      - series: 'millrace_folder_online{instance="a",folder="/data"}'
        values: 0x40
      - series: 'millrace_folder_online{instance="b",folder="/data"}'
        values: 1x40
    alert_rule_test:
      - alertname: MillraceFolderOffline
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, folder: "/data", severity: critical}
            exp_annotations: {summary: "/data on a has failed"}

  - interval: 1m
    input_series:
      - series: 'millrace_folder_free_bytes{instance="a",folder="/data"}'
        values: 5x40
      - series: 'millrace_folder_size_bytes{instance="a",folder="/data"}'
        values: 100x40
      - series: 'millrace_folder_free_bytes{instance="b",folder="/data"}'
        values: 50x40
      - series: 'millrace_folder_size_bytes{instance="b",folder="/data"}'
        values: 100x40
    alert_rule_test:
      - alertname: MillraceFolderFilling
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, folder: "/data", severity: warning}
            exp_annotations: {summary: "/data on a is over 90% full"}

  - interval: 1m
    input_series:
      - series: 'millrace_storage_space_refusals_total{instance="a",shard="0"}'
        values: 0+1x40
      - series: 'millrace_storage_space_refusals_total{instance="b",shard="0"}'
        values: 7x40
    alert_rule_test:
      - alertname: MillraceDiskFull
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations: {summary: "a refuses appends for want of space"}

  - interval: 1m
    input_series:
      - series: 'millrace_storage_damaged_reads_total{instance="a",shard="0"}'
        values: 0x25 1x15
      - series: 'millrace_storage_damaged_reads_total{instance="b",shard="0"}'
        values: 0x40
    alert_rule_test:
      - alertname: MillraceDamagedLog
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations: {summary: "a has read a damaged segment"}

  - interval: 1m
    input_series:
      - series: 'millrace_commit_duration_seconds_bucket{instance="a",le="0.262144"}'
        values: 0+50x40
      - series: 'millrace_commit_duration_seconds_bucket{instance="a",le="0.524288"}'
        values: 0+100x40
      - series: 'millrace_commit_duration_seconds_bucket{instance="a",le="+Inf"}'
        values: 0+100x40
      - series: 'millrace_commit_duration_seconds_bucket{instance="b",le="0.262144"}'
        values: 0+100x40
      - series: 'millrace_commit_duration_seconds_bucket{instance="b",le="0.524288"}'
        values: 0+100x40
      - series: 'millrace_commit_duration_seconds_bucket{instance="b",le="+Inf"}'
        values: 0+100x40
    alert_rule_test:
      - alertname: MillraceSlowCommits
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "Commits on a are slow"}

  - interval: 1m
    input_series:
      - series: 'millrace_request_errors_total{instance="a",api="Produce",error="CORRUPT_MESSAGE"}'
        values: 0+10x40
      - series: 'millrace_requests_total{instance="a",api="Produce"}'
        values: 0+100x40
      - series: 'millrace_request_errors_total{instance="b",api="Produce",error="CORRUPT_MESSAGE"}'
        values: 0+1x40
      - series: 'millrace_requests_total{instance="b",api="Produce"}'
        values: 0+100x40
    alert_rule_test:
      - alertname: MillraceRequestErrors
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, api: Produce, severity: warning}
            exp_annotations: {summary: "Over 5% of Produce requests fail on a"}

  - interval: 1m
    input_series:
      - series: 'millrace_loop_busy_seconds_total{instance="a",shard="0"}'
        values: 0+58x40
      - series: 'millrace_loop_busy_seconds_total{instance="b",shard="0"}'
        values: 0+30x40
    alert_rule_test:
      - alertname: MillraceShardSaturated
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, shard: "0", severity: warning}
            exp_annotations: {summary: "Shard 0 of a is over 90% busy"}

  - interval: 1m
    input_series:
      - series: 'millrace_pool_used_bytes{instance="a",pool="groups"}'
        values: 95x40
      - series: 'millrace_pool_limit_bytes{instance="a",pool="groups"}'
        values: 100x40
      - series: 'millrace_pool_used_bytes{instance="b",pool="block_cache"}'
        values: 95x40
      - series: 'millrace_pool_limit_bytes{instance="b",pool="block_cache"}'
        values: 100x40
    alert_rule_test:
      - alertname: MillracePoolFull
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, pool: groups, severity: warning}
            exp_annotations: {summary: "The pool groups of a is nearly used up"}

  - interval: 1m
    input_series:
      - series: 'millrace_port_link_up{instance="a",port="data0"}'
        values: 0x40
      - series: 'millrace_port_link_up{instance="b",port="data0"}'
        values: 1x40
    alert_rule_test:
      - alertname: MillraceLinkDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, port: data0, severity: critical}
            exp_annotations: {summary: "The link of data0 on a is down"}

  - interval: 1m
    input_series:
      - series: 'millrace_device_rx_missed_total{instance="a",port="data0"}'
        values: 0+10x40
      - series: 'millrace_device_rx_packets_total{instance="a",port="data0"}'
        values: 0+1000x40
      - series: 'millrace_device_rx_missed_total{instance="b",port="data0"}'
        values: 0+1x40
      - series: 'millrace_device_rx_packets_total{instance="b",port="data0"}'
        values: 0+100000x40
    alert_rule_test:
      - alertname: MillracePacketsMissed
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, port: data0, severity: warning}
            exp_annotations: {summary: "data0 on a drops packets at full rings"}

  - interval: 1m
    input_series:
      - series: 'millrace_group_lag_offsets{instance="a",group="billing"}'
        values: 20000+100x40
      - series: 'millrace_group_members{instance="a",group="billing"}'
        values: 2x40
      - series: 'millrace_group_lag_offsets{instance="b",group="billing"}'
        values: 90000-100x40
      - series: 'millrace_group_members{instance="b",group="billing"}'
        values: 2x40
    alert_rule_test:
      - alertname: MillraceGroupFallingBehind
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: a, group: billing, severity: warning}
            exp_annotations: {summary: "The group billing keeps falling behind"}
