"""Send each chunk's plate crops once. A ledger remembers what was sent, so that trimmed crops are not sent again."""

from base64 import b64encode
from collections.abc import Collection

from bazaarghost_dagster.base.batches import in_batches
from bazaarghost_dagster.base.records import ChunkCrops
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import sent_crops
from bazaarghost_dagster.stores.lake.public import chunks_with_crops, with_jpegs
from bazaarghost_dagster.stores.lake.warehouse import Session, use_crops
from bazaarghost_dagster.stores.postgres.connection import Connection
from bazaarghost_dagster.stores.search.database import SearchDatabase

_CROPS_PER_CALL = 100


def unsent_crops(
    stores: Stores, session: Session, vod_ids: list[str], published: Collection[str], room: int
) -> list[ChunkCrops]:
    """The chunks to send, leaving out those older than all that fits in `room` bytes.

    Call it before changing the VODs: it first strikes from the ledger whatever that change could delete.
    """
    control, chunks = stores.control, chunks_with_crops(session)
    sent = sent_crops.keep_only(control, vod_ids, [chunk for chunk in chunks if chunk.vod_id in published])
    unsent = [chunk for chunk in chunks if chunk.chunk_key not in sent] if room > 0 else []
    if unsent and (horizon := sent_crops.horizon(control, room)):
        unsent = [chunk for chunk in unsent if chunk.played_at > horizon]
    use_crops(stores, session, {chunk.vod_id for chunk in unsent})
    return with_jpegs(session, unsent)


def send_crops(control: Connection, search: SearchDatabase, chunks: list[ChunkCrops]) -> int:
    crops = [
        {"vod_id": chunk.vod_id, "slot": slot, "jpeg": b64encode(jpeg).decode()}
        for chunk in chunks
        for slot, jpeg in chunk.jpegs.items()
    ]
    for some in in_batches(crops, _CROPS_PER_CALL):
        search.rpc("publish_crops", {"batch": {"crops": some}})
    sent_crops.add(control, chunks)
    return len(crops)
