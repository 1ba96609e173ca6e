"""The resources that assets and sensors take."""

from collections.abc import Iterator

import dagster as dg
from pydantic import Field

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.orchestration.reaping import show_alive
from bazaarghost_dagster.stores import Stores, open_stores

StoresParam = dg.ResourceParam[Stores]


class Extent(dg.ConfigurableResource["Extent"]):
    """How much of the lake a run models, tests and publishes. By default, all of it."""

    changed_only: bool = Field(default=False, description="Only the VODs that have changed since they were published.")


def stores_resource(home: Home | None = None) -> dg.ResourceDefinition:
    """Settings are not Dagster config, so no secret can reach its storage or its UI."""

    @dg.resource(description="The lake and the pipeline's Postgres, under BAZAARGHOST_HOME.")
    def stores(context: dg.InitResourceContext) -> Iterator[Stores]:
        chosen = home or Home.from_environment()
        if context.run is not None:
            show_alive(chosen, context.run.run_id)
        with open_stores(chosen, keep=context.run is None) as opened:
            yield opened

    return stores
