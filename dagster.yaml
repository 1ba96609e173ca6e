# `bazaarghost` copies this into <home>/dagster, with the backlog's limit set for the machine.
storage:
  # dagster-postgres, with a connection pool.
  custom:
    module: bazaarghost_dagster.orchestration.storage
    class: PooledPostgresStorage
    config:
      postgres_url:
        env: DAGSTER_POSTGRES_URL
      # `bazaarghost` makes them once. Otherwise every run and tick would look for them.
      should_autocreate_tables: false

telemetry:
  enabled: false

# No newsletter dialog in the UI.
nux:
  enabled: false

# The worker's logs are sent to the event log, so there is no output to capture.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

run_coordinator:
  module: dagster.core.run_coordinator
  class: QueuedRunCoordinator
  config:
    dequeue_interval_seconds: 2

concurrency:
  runs:
    # The sensors start only what fits, so the limit below is for backfills from the UI.
    max_concurrent_runs: -1
    tag_concurrency_limits:
      - key: dagster/backfill
        limit: 1

retention:
  schedule:
    purge_after_days: 14
  sensor:
    purge_after_days:
      skipped: 1
      failure: 14
      success: 14
