"""Which archived videos a prune takes. Pure rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bazaarghost_dagster.stores.lake.archive import Candidate

Order = Literal["age", "value"]


@dataclass(frozen=True)
class Rule:
    """Take what was archived before a time, then more, in order, until at most `keep` matchups are left."""

    archived_before: datetime | None = None
    keep: int | None = None
    order: Order = "age"


def choose(archive: Sequence[Candidate], rule: Rule) -> list[Candidate]:
    def is_old(video: Candidate) -> bool:
        return rule.archived_before is not None and video.archived_at < rule.archived_before

    def place(video: Candidate) -> tuple[bool, float, datetime, str]:
        return not is_old(video), video.value if rule.order == "value" else 0, video.archived_at, video.vod_id

    chosen, left = [], sum(video.matchups for video in archive)
    for video in sorted(archive, key=place):
        if not is_old(video) and (rule.keep is None or left <= rule.keep):
            break
        chosen.append(video)
        left -= video.matchups
    return chosen
