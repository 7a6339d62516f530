# Prometheus rules for a scrape job named "threadfleet". See docs/monitoring.md.
groups:
  - name: threadfleet
    rules:
      - alert: ThreadfleetUnobserved
        expr: up{job="threadfleet"} == 0 or absent(up{job="threadfleet"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The web process or Redis does not answer."
          runbook: docs/runbook.md#redis-is-unreachable

      - alert: ThreadfleetProcessMissing
        expr: threadfleet_processes == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "No {{ $labels.type }} is running."
          runbook: docs/runbook.md#a-process-is-missing

      - alert: ThreadfleetRedisFilling
        expr: threadfleet_redis_used_bytes / (threadfleet_redis_limit_bytes > 0) > 0.85
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Redis is {{ $value | humanizePercentage }} full."
          runbook: docs/runbook.md#redis-is-full

      - alert: ThreadfleetAgentsDoNotStart
        expr: sum by (job) (increase(threadfleet_agent_start_failures_total[15m])) >= 2
        labels: { severity: critical }
        annotations:
          summary: "Agents keep failing to start."
          runbook: docs/runbook.md#a-backend-is-down

      - alert: ThreadfleetDeliveryStuck
        expr: threadfleet_overdue_deliveries > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Output waits for a projector in {{ $value }} sessions."
          runbook: docs/runbook.md#output-is-late

      - alert: ThreadfleetDeliverySlow
        expr: histogram_quantile(0.95, rate(threadfleet_delivery_seconds_bucket[10m])) > 10
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Output takes {{ $value | humanizeDuration }} to reach Discord."
          runbook: docs/runbook.md#output-is-late

      - alert: ThreadfleetBacklog
        expr: threadfleet_backlog > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} sessions wait for a worker."
          runbook: docs/runbook.md#sessions-wait-for-a-worker

      - alert: ThreadfleetWorkersLost
        expr: increase(threadfleet_workers_lost_total[30m]) >= 2
        labels: { severity: warning }
        annotations:
          summary: "Workers keep dying without a handover."
          runbook: docs/runbook.md#a-process-is-missing

      - alert: ThreadfleetActorsRestart
        expr: sum by (job) (increase(threadfleet_actor_restarts_total[15m])) >= 2
        labels: { severity: warning }
        annotations:
          summary: "Actors keep being replaced."
          runbook: docs/runbook.md#a-turn-is-stuck

      - alert: ThreadfleetStaleBinding
        expr: increase(threadfleet_stale_bindings_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Someone wrote in a thread whose session is gone."
          runbook: docs/runbook.md#a-binding-is-stale

      - alert: ThreadfleetLeftPaused
        expr: threadfleet_paused == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "Dispatch has been paused for an hour."
          runbook: docs/runbook.md#upgrade-and-rollback
