"""`control.unpublished`: the VODs whose rows in `matchups` and in the search database may be out of date.

An entry is ticked off only at the revision that was read, so a change made meanwhile is never lost.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from bazaarghost_dagster.stores.control import steering
from bazaarghost_dagster.stores.control.database import column, execute_each, records, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection

# Noted by a restore, after which the search database may hold anything, until it has been compared.
RESTORED_FACT = "restored_and_not_republished"


@dataclass(frozen=True)
class Change:
    vod_id: str
    revision: int
    modeled_revision: int | None
    held_by: str | None
    urgent: bool

    @property
    def has_passed_tests(self) -> bool:
        return self.modeled_revision == self.revision and self.held_by is None

    @property
    def is_held(self) -> bool:
        """It has failed a test, and has not changed since."""
        return self.modeled_revision == self.revision and self.held_by is not None


def mark(control: Connection, vod_ids: Collection[str], *, urgent: bool) -> None:
    query = """
        insert into control.unpublished (vod_id, urgent)
        select vod_id, %s from control.vods where vod_id = any(%s) order by vod_id
        on conflict (vod_id) do update set revision = excluded.revision, urgent = unpublished.urgent or excluded.urgent
    """
    control.execute(query, [urgent, list(vod_ids)])


def changes(control: Connection, vod_ids: list[str] | None = None) -> list[Change]:
    """The urgent first, then the longest waiting."""
    query = """
        select * from control.unpublished where %(ids)s::text[] is null or vod_id = any(%(ids)s)
        order by urgent desc, since, vod_id
    """
    return records(control, Change, query, {"ids": vod_ids})


def note_tested(control: Connection, tested: Collection[Change], held: Mapping[str, str]) -> None:
    """`held` gives the test that each failing VOD fails. The other tested VODs are let go."""
    hold = """
        insert into control.unpublished (vod_id, urgent, held_by)
        select vod_id, false, %s from control.vods where vod_id = %s
        on conflict (vod_id) do update set held_by = excluded.held_by
    """
    passed = [change.vod_id for change in tested if change.held_by and change.vod_id not in held]
    execute_each(control, hold, [(test, vod_id) for vod_id, test in sorted(held.items())])
    control.execute("update control.unpublished set held_by = null where vod_id = any(%s)", [passed])


def holding_tests(control: Connection) -> list[str]:
    return column(control, "select distinct held_by from control.unpublished where held_by is not null")


def note_modeled(control: Connection, modeled: Collection[Change]) -> None:
    query = "update control.unpublished set modeled_revision = revision where revision = any(%s)"
    control.execute(query, [[change.revision for change in modeled]])


def tick_off(control: Connection, handled: Collection[Change]) -> None:
    """A held VOD stays, to be tested again with each publication, but no longer calls for one."""
    passed = [change.revision for change in handled if change.has_passed_tests]
    held = [change for change in handled if change.is_held]
    control.execute("delete from control.unpublished where revision = any(%s) and held_by is null", [passed])
    end_urgency(control, held)


def end_urgency(control: Connection, handled: Collection[Change]) -> None:
    query = "update control.unpublished set urgent = false where revision = any(%s)"
    control.execute(query, [[change.revision for change in handled]])


def is_publishing_due(control: Connection, delay_seconds: float) -> bool:
    """While the backlog is being scanned, its results gather for `delay_seconds`, to share the cost of one run.

    A VOD that is recording is published by the run that follows it.
    """
    query = """
        with waiting as (
            select vod_id, since from control.unpublished where held_by is null
            union all select vod_id, since from control.check_requests where retry_at is null
        )
        select exists (select from control.unpublished where urgent)
            or exists (select from control.facts where key = %s)
            or exists (select from control.check_requests where retry_at <= now())
            or exists (select from waiting where since < now() - make_interval(secs => %s))
            or exists (select from waiting join control.vods using (vod_id) where not recording)
                and not exists (select from control.leases where lane = 'backlog')
                and not exists (
                    select from control.wanted_chunks
                    where state = 'pending' and lane = 'backlog' and not_before <= now() and not %s
                )
    """
    return bool(scalar(control, query, [RESTORED_FACT, delay_seconds, steering.is_paused(control)]))
