from dataclasses import asdict

import dagster as dg

from bazaarghost_dagster.orchestration.history import trim_logs, trim_runs
from bazaarghost_dagster.orchestration.partitions import retire_keys
from bazaarghost_dagster.orchestration.resources import StoresParam
from bazaarghost_dagster.pipeline.upkeep.settings import UpkeepSettings
from bazaarghost_dagster.stores.lake.compaction import compact_all


@dg.op(out=dg.Out(dg.Nothing))
def prune_archive(context: dg.OpExecutionContext, stores: StoresParam) -> None:
    """Past the archive's soft cap, export some of it and purge that."""
    from bazaarghost_dagster.pipeline.upkeep.pruning import prune_past_cap

    context.add_output_metadata(asdict(prune_past_cap(stores)))


@dg.op(out=dg.Out(dg.Nothing))
def compact_lake(context: dg.OpExecutionContext, stores: StoresParam) -> None:
    """Merge the lake's files, and free the space of replaced and purged rows."""
    context.add_output_metadata({"files_removed": compact_all(stores.lake)})


@dg.op(out=dg.Out(dg.Nothing))
def trim_history(context: dg.OpExecutionContext, stores: StoresParam) -> None:
    """Delete old runs and logs, then the partition keys that only they still needed."""
    settings = stores.home.settings(UpkeepSettings)
    runs = trim_runs(stores.control, settings.history_days, settings.history_runs)
    keys = retire_keys(stores.control, settings.history_days)
    context.add_output_metadata({"runs": runs, "partition_keys": keys, "log_rows": trim_logs(stores.control)})


# Three jobs, so that a full export folder stops neither compaction nor trimming.
@dg.job(description="Keep the archive under its soft cap.")
def cap_archive() -> None:
    prune_archive()


@dg.job(description="Merge the lake's files.")
def tidy_lake() -> None:
    compact_lake()


@dg.job(description="Bound Dagster's history, its partition keys and the pipeline's logs.")
def tidy_history() -> None:
    trim_history()
