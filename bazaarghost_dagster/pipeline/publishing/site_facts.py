"""Tell the search database what the site needs besides videos: the key for Web Push, who is vetted, who follows."""

from bazaarghost_dagster.platforms.push import new_keys
from bazaarghost_dagster.stores.control import browsers, key_values, streamers
from bazaarghost_dagster.stores.postgres.connection import Connection
from bazaarghost_dagster.stores.search.database import SearchDatabase

_PUBLISHED = "vetted_digest_published"
_PUSH_KEYS = "push_keys"


def push_keys(control: Connection) -> dict[str, str]:
    """Our pair is made on first use and kept in Postgres, so that backups hold it."""
    if not key_values.recall(control, _PUSH_KEYS):
        key_values.note_once(control, _PUSH_KEYS, new_keys())
    return dict(key_values.recall(control, _PUSH_KEYS))


def publish_site_facts(control: Connection, search: SearchDatabase) -> None:
    facts, digest = {"push_key": push_keys(control)["public"]}, streamers.vetted_digest(control)
    there = search.rpc("publish_site", {"batch": facts})
    lists: dict[str, object] = {}
    if there["vetted_digest"] != digest:
        lists |= {"vetted": streamers.vetted_names(control), "vetted_digest": digest}
    if there.get("wants_browsers"):  # A project that awaits `db migrate` does not say.
        lists["browsers"] = browsers.address_hashes(control)
    if lists:
        search.rpc("publish_site", {"batch": {**facts, **lists}})
    key_values.note(control, _PUBLISHED, digest)


def are_site_facts_stale(control: Connection) -> bool:
    return bool(streamers.vetted_digest(control) != key_values.recall(control, _PUBLISHED))
