groups:
  - name: foldgate
    rules:
      - alert: FoldgateDown
        # Pods that are found by their annotations share one job with every other app's.
        expr: up{job=~".*foldgate.*"} == 0 or up{app_kubernetes_io_name="foldgate"} == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."

      - alert: FoldgateAllDown
        # A pod that is gone has no `up` at all.
        expr: absent(foldgate_viewers)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No replica reports its metrics.
          description: Either none is running, or Prometheus does not find them.

      - alert: FoldgateRedisUnreachable
        expr: foldgate_redis_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot reach Redis."
          description: Open streams stand still, and new ones are turned away.

      - alert: FoldgateRedisPolling
        expr: foldgate_redis_tracking == 0 and foldgate_redis_up == 1
        for: 15m
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.instance }} polls its logs."
          description: Allow HELLO and CLIENT TRACKING to its Redis user, for less lag and load.

      - alert: FoldgateLagging
        expr: histogram_quantile(0.99, sum by (instance, le) (rate(foldgate_lag_seconds_bucket[5m]))) > 2.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Events take over 2.5 s to leave {{ $labels.instance }}."
          description: Check its CPU, Redis's latency, and that their clocks agree.

      - alert: FoldgateTurningViewersAway
        expr: rate(foldgate_closes_total{reason="unavailable"}[5m]) > 0.1
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} turns viewers away."
          description: The `end` frame that they get names the limit or the outage.

      - alert: FoldgateSlowColdLoads
        expr: histogram_quantile(0.9, sum by (le) (rate(foldgate_cold_load_seconds_bucket[15m]))) > 5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Sessions take over 5 s to open.
          description: Check that checkpoints are saved and used.

      - alert: FoldgateEventsMissing
        expr: sum(increase(foldgate_gaps_total{outcome="skipped"}[15m])) > 10
        labels: { severity: warning }
        annotations:
          summary: Viewers are shown gaps.
          description: A producer skips numbers, or logs are trimmed while they are in use.

      - alert: FoldgateConflicts
        expr: sum(increase(foldgate_conflicts_total[15m])) > 10
        labels: { severity: warning }
        annotations:
          summary: Events are dropped because their numbers are taken.
          description: Two workers number one session with `seq`. Give each a `writer` of its own.

      - alert: FoldgateBadEvents
        expr: sum(rate(foldgate_bad_events_total[15m])) / sum(rate(foldgate_events_total[15m])) > 0.01
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Over 1% of events cannot be used.
          description: Each shows in its session as a `bad-event` notice, with the entry's id and the cause.

      - alert: FoldgateIndexNotKept
        expr: max(foldgate_index_on) == 1 and max(foldgate_index_lease) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No replica keeps the index, so lists are stale and nothing is announced.
          description: A replica's log says what Redis refuses.

      - alert: FoldgateIndexBehind
        expr: max(foldgate_index_lag_seconds) > 10
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Lists and announcements are over 10 s late.
          description: Check the CPU of the replica with the lease, `max-index-memory`, and that every Redis node answers.

      - alert: FoldgateArchiveFailing
        expr: |
          sum by (instance) (rate(foldgate_archive_requests_total{outcome="failed"}[5m]))
            / sum by (instance) (rate(foldgate_archive_requests_total[5m])) > 0.1
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "Over 10% of the requests of {{ $labels.instance }} to the archive's store fail."
          description: Archived sessions may not open, and logs build up in Redis. Check the store and the replica's credentials.

      - alert: FoldgateArchiveDamaged
        expr: sum(increase(foldgate_archive_damaged_total[1h])) > 0
        labels: { severity: critical }
        annotations:
          summary: Objects of the archive are missing or damaged.
          description: Check the bucket's lifecycle rules and what else writes to it, and restore the objects from a backup.

      - alert: FoldgateArchiveBehind
        expr: max(foldgate_archive_lag_seconds) > 900
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Logs wait over 15 minutes to be archived, so Redis holds more than it should.
          description: Check the store's latency, and the log and CPU of the replica with the lease.

      - alert: FoldgateArchiveHeld
        expr: max(foldgate_archive_held_logs) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Logs have waited an hour for a consumer group, and stay in Redis meanwhile.
          description: Check that the group's consumers read and acknowledge, or destroy the group.

      - alert: FoldgateErasureBehind
        expr: max(foldgate_erase_backlog_sessions) > 0
        for: 2h
        labels: { severity: warning }
        annotations:
          summary: For two hours, sessions that are older than `erase-after` have been waiting to be erased.
          description: The log of the replica with the lease names one, and the cause. A new setting may just have a long backlog.

      - alert: FoldgateJwksUnreachable
        expr: rate(foldgate_jwks_fetches_total{outcome="failed"}[2m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot fetch the JWKS."
          description: Known keys still work, but a new key or a new replica does not.
