"""The one resource that assets and sensors take."""

from collections.abc import Iterator

import dagster as dg

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.orchestration.liveness import show_alive
from bazaarghost_dagster.stores import Stores, open_stores

StoresParam = dg.ResourceParam[Stores]


def stores_resource(home: Home | None = None) -> dg.ResourceDefinition:
    """Settings are not Dagster config, so no secret can reach its storage or its UI."""

    @dg.resource(description="The lake and the pipeline's Postgres, under BAZAARGHOST_HOME.")
    def stores(context: dg.InitResourceContext) -> Iterator[Stores]:
        chosen = home or Home.from_environment()
        if context.run is not None:
            show_alive(chosen, context.run.run_id)
        with open_stores(chosen) as opened:
            yield opened

    return stores
