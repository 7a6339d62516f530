# A fleet whose Redis has no limit, and which loses its projector after ten minutes.
rule_files: [../../deploy/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="threadfleet"}', values: 1x20 }
      - { series: 'threadfleet_processes{type="projector"}', values: 1x9 0x10 }
      - { series: threadfleet_redis_used_bytes, values: 1000x20 }
      - { series: threadfleet_redis_limit_bytes, values: 0x20 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 9m, exp_samples: [] }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 13m
        exp_samples: [{ labels: '{alertname="ThreadfleetProcessMissing"}', value: 1 }]
