"""Send each chunk's plate crops once. A ledger remembers what was sent, so that trimmed crops are not sent again."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from bazaarghost_dagster.stores.control.database import scalar
from bazaarghost_dagster.stores.lake.store import Row, Session, fetch
from bazaarghost_dagster.stores.postgres.connection import Connection
from bazaarghost_dagster.stores.search.database import SearchDatabase

_CROPS_PER_CALL = 100
# A plate without a name is never shown: it was masked on purpose, or may be a hidden player's.
_SHOWN = "(select * from searchable_matchups where name is not null) as shown"
_CHUNKS = f"""
    select
        chunk_key,
        shown.vod_id,
        md5(epoch_us(scanned_at) || ':' || string_agg(slot::varchar, ',' order by slot))[:16] as digest,
        started_at + to_seconds(start_second) as played_at
    from {_SHOWN}
    inner join stg_scans using (chunk_key)
    inner join stg_vods on stg_vods.vod_id = shown.vod_id
    group by chunk_key, shown.vod_id, scanned_at, played_at
"""
_PICTURES = f"""
    select chunk_key, vod_id, slot, base64(jpeg) as jpeg
    from stg_crops semi join {_SHOWN} using (vod_id, chunk_key, slot)
    where chunk_key in (select unnest(?::varchar[]))
"""


def unsent_crops(
    control: Connection, session: Session, vod_ids: list[str], published: Collection[str], room: int
) -> list[Row]:
    """The chunks to send, each with its `crops`, leaving out those older than all that fits in `room` bytes.

    Call it before changing the VODs: it first strikes from the ledger whatever that change could delete.
    """
    chunks = fetch(session, _CHUNKS)
    kept = [f"{chunk['chunk_key']} {chunk['digest']}" for chunk in chunks if chunk["vod_id"] in published]
    control.execute(
        """
        delete from control.sent_crops
        where vod_id = any(%s) and chunk_key || ' ' || digest not in (select unnest(%s::text[]))
        """,
        [vod_ids, kept],
    )
    ledger = control.execute("select chunk_key from control.sent_crops where vod_id = any(%s)", [vod_ids])
    sent = {row["chunk_key"] for row in ledger}
    unsent = [chunk for chunk in chunks if chunk["chunk_key"] not in sent] if room > 0 else []
    if unsent and (horizon := _horizon(control, room)):
        unsent = [chunk for chunk in unsent if chunk["played_at"] > horizon]
    pictures = defaultdict(list)
    for picture in fetch(session, _PICTURES, [[chunk["chunk_key"] for chunk in unsent]]) if unsent else ():
        pictures[picture.pop("chunk_key")].append(picture)
    return [{**chunk, "crops": pictures[chunk["chunk_key"]]} for chunk in unsent]


def send_crops(control: Connection, search: SearchDatabase, chunks: list[Row]) -> int:
    crops = [crop for chunk in chunks for crop in chunk["crops"]]
    for first in range(0, len(crops), _CROPS_PER_CALL):
        search.rpc("publish_crops", {"batch": {"crops": crops[first : first + _CROPS_PER_CALL]}})
    with control.transaction(), control.cursor() as cursor:
        cursor.executemany(
            """
            insert into control.sent_crops (chunk_key, vod_id, digest, played_at, bytes)
            values (%(chunk_key)s, %(vod_id)s, %(digest)s, %(played_at)s, %(bytes)s)
            """,
            [{**chunk, "bytes": sum(len(crop["jpeg"]) * 3 // 4 for crop in chunk["crops"])} for chunk in chunks],
        )
    return len(crops)


def forget_sent_crops(control: Connection) -> None:
    control.execute("delete from control.sent_crops")


def _horizon(control: Connection, room: int) -> datetime | None:
    """When the newest chunk was played that does not fit beside those after it."""
    query = """
        select max(played_at)
        from (select played_at, sum(bytes) over (order by played_at desc) as total from control.sent_crops) as newest
        where total > %s
    """
    horizon: datetime | None = scalar(control, query, [room])
    return horizon
