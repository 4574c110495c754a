# Prometheus alert rules for Millrace. The first expects each cluster's scrape job to have a name
# that begins with "millrace". The thresholds are starting points. alerts_test.yml has a case for
# each rule.
groups:
  - name: millrace
    rules:
      - alert: MillraceDown
        expr: up{job=~"millrace.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes"

      - alert: MillraceShardStuck
        expr: millrace_node_id unless millrace_listening
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A shard of {{ $labels.instance }} does not answer"

      - alert: MillraceNoController
        expr: millrace_quorum_has_controller == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not in touch with a controller"

      - alert: MillraceControllerChurn
        expr: changes(millrace_quorum_epoch[15m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps seeing new controllers"

      - alert: MillraceFenced
        expr: millrace_node_state{state="fenced"} == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is fenced, and leads nothing"

      - alert: MillraceOfflinePartitions
        expr: max without (instance) (millrace_cluster_offline_partitions) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} partitions have no leader"

      - alert: MillraceUnderMinIsr
        expr: millrace_under_min_isr_partitions > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} leads partitions that refuse acks=all"

      - alert: MillraceUnderReplicated
        expr: millrace_under_replicated_partitions > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} leads partitions with replicas out of sync"

      - alert: MillraceFolderOffline
        expr: millrace_folder_online == 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.folder }} on {{ $labels.instance }} has failed"

      - alert: MillraceFolderFilling
        expr: millrace_folder_free_bytes / millrace_folder_size_bytes < 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.folder }} on {{ $labels.instance }} is over 90% full"

      - alert: MillraceDiskFull
        expr: sum without (shard) (rate(millrace_storage_space_refusals_total[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses appends for want of space"

      - alert: MillraceDamagedLog
        expr: sum without (shard) (increase(millrace_storage_damaged_reads_total[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has read a damaged segment"

      - alert: MillraceSlowCommits
        expr: histogram_quantile(0.99, rate(millrace_commit_duration_seconds_bucket[5m])) > 0.3
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Commits on {{ $labels.instance }} are slow"

      - alert: MillraceRequestErrors
        expr: |
          sum without (error) (rate(millrace_request_errors_total{api=~"Produce|Fetch"}[5m]))
            / rate(millrace_requests_total[5m]) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of {{ $labels.api }} requests fail on {{ $labels.instance }}"

      - alert: MillraceShardSaturated
        expr: rate(millrace_loop_busy_seconds_total[5m]) > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Shard {{ $labels.shard }} of {{ $labels.instance }} is over 90% busy"

      - alert: MillracePoolFull
        expr: millrace_pool_used_bytes{pool!="block_cache"} / millrace_pool_limit_bytes > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The pool {{ $labels.pool }} of {{ $labels.instance }} is nearly used up"

      - alert: MillraceLinkDown
        expr: millrace_port_link_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The link of {{ $labels.port }} on {{ $labels.instance }} is down"

      - alert: MillracePacketsMissed
        expr: |
          rate(millrace_device_rx_missed_total[5m]) / rate(millrace_device_rx_packets_total[5m])
            > 0.001
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.port }} on {{ $labels.instance }} drops packets at full rings"

      - alert: MillraceGroupFallingBehind
        expr: |
          millrace_group_lag_offsets > 10000 and deriv(millrace_group_lag_offsets[10m]) > 0
            and millrace_group_members > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The group {{ $labels.group }} keeps falling behind"
