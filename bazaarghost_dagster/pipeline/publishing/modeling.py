"""Bring `matchups` up to date and run the SQL tests, which is what lets a changed VOD be published."""

import hashlib
from dataclasses import dataclass

from bazaarghost_dagster.pipeline.catalog.saved_previews import blank_hidden_players
from bazaarghost_dagster.pipeline.publishing.holding import hold_repeating_names, report_held_names
from bazaarghost_dagster.stores import Stores, hides
from bazaarghost_dagster.stores.control import key_values, unpublished, vods
from bazaarghost_dagster.stores.control.incidents import TEST_FAILED, close_incident, open_incident, open_keys
from bazaarghost_dagster.stores.lake.models import (
    VODS_A_COMMIT,
    TestOutcome,
    materialize_and_test,
    materialize_matchups,
    run_test,
)
from bazaarghost_dagster.stores.lake.sql_files import tests
from bazaarghost_dagster.stores.lake.tables import MATCHUPS
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse

_MODELING_LOCK = "modeling"
_VACUUMED_FOR = "matchups_vacuumed_for"


@dataclass(frozen=True)
class Build:
    vod_ids: list[str] | None  # those that it was about; None for all
    tests: list[TestOutcome]


def build_models(
    stores: Stores, *, everything: bool = False, write: bool = True, test: bool = True, among: list[str] | None = None
) -> Build:
    """By default for the VODs that have changed. A VOD is cleared for publishing only if it is written and tested."""
    if everything:
        from bazaarghost_dagster.stores.lake import integrity  # which loads Polars

        integrity.verify(stores)
    if everything or among is None:
        hides.reconcile(stores.home, stores.control)
    blank_hidden_players(stores)
    with stores.home.lock(_MODELING_LOCK):
        hidden = hides.in_database(stores.control)  # first, so that the changes include all that these caused
        changes = _changes_after_holding(stores, among, everything=everything)
        vod_ids = None if everything else [change.vod_id for change in changes]
        if write and test and vod_ids and len(vod_ids) <= VODS_A_COMMIT:
            outcomes = materialize_and_test(stores, vod_ids, tests())
        else:
            if write:
                materialize_matchups(stores, vod_ids)
            outcomes = run_tests(stores, vod_ids) if test else []
        report_held_names(stores, vod_ids)
        with stores.control.transaction():
            if test:
                _hold_back(stores, changes, vod_ids, [outcome for outcome in outcomes if outcome.offending_rows])
            if write and test:
                unpublished.note_modeled(stores.control, changes)
    if write and among is None:
        _vacuum_after_hides(stores, hidden)
    return Build(vod_ids, outcomes)


def _changes_after_holding(stores: Stores, among: list[str] | None, *, everything: bool) -> list[unpublished.Change]:
    """Holding a name changes VODs too. They are read again until each has been looked at as it now is."""
    while True:
        changes = unpublished.changes(stores.control, among)
        vod_ids = sorted(vods.all_ids(stores.control)) if everything else [change.vod_id for change in changes]
        if not hold_repeating_names(stores, vod_ids):
            return changes


def _vacuum_after_hides(stores: Stores, hidden: hides.Hides) -> None:
    """The replaced files of `matchups` still show whoever was hidden. A busy lake waits for the next build."""
    digest = hashlib.sha256(hidden.model_dump_json().encode()).hexdigest()
    is_new = key_values.recall(stores.control, _VACUUMED_FOR) != digest
    if is_new and (hidden == hides.Hides() or stores.lake.vacuum([MATCHUPS])):
        key_values.note(stores.control, _VACUUMED_FOR, digest)


def run_tests(stores: Stores, vod_ids: list[str] | None = None) -> list[TestOutcome]:
    with open_warehouse(stores, vod_ids) as session:
        return [run_test(session, test) for test in tests()]


def failed_tests(stores: Stores) -> list[str]:
    """The names of those that failed when they last ran."""
    return [key.partition(":")[2] for key in open_keys(stores.control) if key.startswith(f"{TEST_FAILED}:")]


def _hold_back(
    stores: Stores, changes: list[unpublished.Change], vod_ids: list[str] | None, failed: list[TestOutcome]
) -> None:
    control, held = stores.control, dict[str, str]()
    for outcome in failed:
        # A test that names no VOD casts doubt on all that it saw.
        named = outcome.vod_ids or (vods.all_ids(control) if vod_ids is None else vod_ids)
        held |= dict.fromkeys(named, outcome.name)
        message = f"The test {outcome.name} fails, and holds back {len(named)} VODs. {outcome.summary}"
        open_incident(control, f"{TEST_FAILED}:{outcome.name}", message)
    unpublished.note_tested(control, changes, held)
    # A VOD that was not tested this time may still be held.
    failing = {*(outcome.name for outcome in failed), *unpublished.holding_tests(control)}
    close_incident(control, *(f"{TEST_FAILED}:{name}" for name in failed_tests(stores) if name not in failing))
