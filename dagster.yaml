# `dagster dev` reads this file. `bazaarghost` copies it into <home>/dagster, with the limits set for the machine.
storage:
  # The Postgres of the current home, BAZAARGHOST_HOME.
  custom:
    module: bazaarghost_dagster.orchestration.storage
    class: HomeStorage
    config: {}

telemetry:
  enabled: false

# No newsletter dialog in the UI.
nux:
  enabled: false

# The worker's logs are sent to the event log, so there is no output to capture.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

# No asset has an automation condition, so the daemon needs no loop for them.
auto_materialize:
  enabled: false
  use_sensors: false

run_launcher:
  module: bazaarghost_dagster.orchestration.launcher
  class: ForkingRunLauncher

run_coordinator:
  module: dagster.core.run_coordinator
  class: QueuedRunCoordinator
  config:
    dequeue_interval_seconds: 4

concurrency:
  runs:
    max_concurrent_runs: 12
    tag_concurrency_limits:
      - {key: bazaarghost/pool, value: overflow, limit: 1}
      - {key: bazaarghost/pool, value: backlog, limit: 1}
      - {key: dagster/backfill, limit: 1}
      # One run at a time of each job that does not scan.
      - {key: bazaarghost/job, value: {applyLimitPerUniqueValue: true}, limit: 1}

retention:
  schedule:
    purge_after_days: 14
  sensor:
    purge_after_days:
      skipped: 1
      failure: 14
      success: 14
