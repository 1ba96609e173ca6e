"""Gather the definitions of every stage."""

import importlib
import pkgutil
import warnings
from functools import cache

import dagster as dg

from bazaarghost_dagster import defs
from bazaarghost_dagster.defs.resources import Extent, stores_resource


@cache
def load_definitions() -> dg.Definitions:
    # Dagster is pinned, so its notices about young APIs would only clutter every command.
    for category in (dg.PreviewWarning, dg.BetaWarning):
        warnings.simplefilter("ignore", category)
    modules = pkgutil.walk_packages(defs.__path__, f"{defs.__name__}.")
    return dg.load_definitions_from_modules(
        [importlib.import_module(module.name) for module in modules],
        resources={"stores": stores_resource(), "extent": Extent()},
        # A process for each step would cost more than most steps do.
        executor=dg.in_process_executor,
    )
