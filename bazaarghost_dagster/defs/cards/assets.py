import dagster as dg

from bazaarghost_dagster.defs.conventions import Materialized
from bazaarghost_dagster.defs.resources import StoresParam


@dg.asset(group_name="catalog", kinds={"python"})
def cards(context: dg.AssetExecutionContext, stores: StoresParam) -> Materialized:
    """One entry per card in the sources that the operator has added: the index by which scans read boards."""
    from bazaarghost_dagster.pipeline.catalog import card_sources  # which loads OpenCV

    update = card_sources.update(stores.home)
    if not update.sources:
        return dg.MaterializeResult(metadata={"skipped": "Add a source with `bazaarghost cards update SOURCE`."})
    # A source that is away keeps its cards. Failing here would stop the scans of a "Materialize all".
    for source in update.sources:
        if source.problem:
            context.log.warning(f"{source.address} was not updated: {source.problem}")
    return dg.MaterializeResult(
        metadata={
            "dagster/row_count": update.cards,
            "has_changed": update.has_changed,
            "skipped_entries": sum(len(source.skipped) for source in update.sources),
            "sources_not_updated": list(update.failures),
        }
    )
