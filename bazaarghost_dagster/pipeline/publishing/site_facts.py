"""Tell the search database what the site needs besides videos: the key for Web Push, who is vetted, who follows."""

from bazaarghost_dagster.stores.control import browsers, key_values, streamers
from bazaarghost_dagster.stores.postgres.connection import Connection
from bazaarghost_dagster.stores.search.database import SearchDatabase

_PUBLISHED = "vetted_digest_published"
_PUSH_KEYS = "push_keys"


def new_keys() -> dict[str, str]:
    """The pair by which push services know us. A browser is given the public one."""
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
    from py_vapid import Vapid, b64urlencode

    pair = Vapid()
    pair.generate_keys()
    public = b64urlencode(pair.public_key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint))
    return {"private": pair.private_pem().decode(), "public": public}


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
