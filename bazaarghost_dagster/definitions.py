"""Assemble everything under `defs/`."""

import importlib
import pkgutil
import warnings

import dagster as dg

from bazaarghost_dagster import defs as domains
from bazaarghost_dagster.orchestration.resources import stores_resource

_modules = pkgutil.walk_packages(domains.__path__, f"{domains.__name__}.")

with warnings.catch_warnings():
    # Dagster is pinned, so its notices about young APIs would only clutter every command.
    for category in (dg.PreviewWarning, dg.BetaWarning):
        warnings.simplefilter("ignore", category)
    defs = dg.load_definitions_from_modules(
        [importlib.import_module(module.name) for module in _modules],
        resources={"stores": stores_resource()},
        # A process for each step would cost more than most steps do.
        executor=dg.in_process_executor,
    )
