telemetry:
  enabled: false
nux:
  enabled: false
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
# Quarters run one at a time and in the order asked for, as each compares itself with the one before.
concurrency:
  runs:
    max_concurrent_runs: 1
