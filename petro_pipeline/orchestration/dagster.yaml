# petro writes this file anew whenever it starts Dagster. For settings of your own, use a DAGSTER_HOME of your own.
telemetry:
  enabled: false
nux:
  enabled: false
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
# Runs take turns in the lake's two lanes, so the queue has only to keep a backfill from filling the memory.
concurrency:
  runs:
    max_concurrent_runs: -1
    tag_concurrency_limits:
      - key: dagster/backfill
        limit: 4
run_monitoring:
  enabled: true
  start_timeout_seconds: 600
retention:
  sensor:
    purge_after_days:
      skipped: 2
