# Prometheus rules. docs/operations.md says what to do for each. They expect a scrape job called lorelog, which the
# chart replaces with its release's own.
groups:
  - name: lorelog
    rules:
      - alert: LorelogDown
        expr: absent(up{job="lorelog"} == 1)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No lorelog process answers a scrape.
      - alert: LorelogComponentUnavailable
        expr: max by (namespace, job, component) (lorelog_component_ready{job="lorelog"}) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.component }} is ready.
      - alert: LorelogReplicaNotReady
        expr: >-
          up{job="lorelog"} == 0
          or min without (component) (lorelog_component_ready{job="lorelog"}) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is down or not ready."
      - alert: LorelogCallsFailing
        expr: >-
          sum by (namespace, job, service) (rate(lorelog_rpc_requests_total{job="lorelog",code=~"UNAVAILABLE|INTERNAL"}[5m]))
          / sum by (namespace, job, service) (rate(lorelog_rpc_requests_total{job="lorelog"}[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls are failing or being shed."
      - alert: LorelogSlowCalls
        expr: >-
          histogram_quantile(0.99, sum by (namespace, job, rpc, le)
          (rate(lorelog_rpc_duration_seconds_bucket{job="lorelog",rpc=~"Append|BuildContext|Recall"}[5m]))) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The p99 of {{ $labels.rpc }} is {{ $value | humanizeDuration }}.
      - alert: LorelogCompactionBehind
        expr: max by (namespace, job) (lorelog_hand_off_oldest_age_seconds{job="lorelog"}) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A session has waited {{ $value | humanizeDuration }} for its memories.
      - alert: LorelogDeadLetters
        expr: max by (namespace, job) (lorelog_dead_letters_waiting{job="lorelog"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} ranges of sessions could not be compacted."
      - alert: LorelogIndexBehind
        expr: max by (namespace, job) (lorelog_index_lag_changes{job="lorelog"}) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The search index lacks {{ $value }} changes to memories.
