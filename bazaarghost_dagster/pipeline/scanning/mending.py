"""Mend a profile from an emblem that the operator marks in a kept frame, for one streamer or for everyone."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.worker import worker_settings
from bazaarghost_dagster.pipeline.catalog import profiles, shared_profile
from bazaarghost_dagster.pipeline.catalog.profiles import Json
from bazaarghost_dagster.pipeline.catalog.saved_previews import frame_file, saved_preview
from bazaarghost_dagster.pipeline.scanning import unseen_frames
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import streamers
from sfot.profiles import Profile, days_of, in_force, period_on, utc_day
from sfot.records import Detection, Rank
from sfot.settings import load_settings

_MOST_PREVIEWS, _MOST_TRIED = 50, 12
_FRAME = re.compile(r"(unseen/\w[\w%.~-]*@|previews/[\w-]+/frames/)[0-9.]+\.jpg", re.ASCII)


@dataclass(frozen=True)
class Miss:
    """An unseen fight or a failed preview, of which frames are kept."""

    streamer_id: str | None
    streamer: str | None
    started_at: datetime  # the video's
    frames: dict[str, float]  # each one's second in the video, by its path in the home
    is_preview: bool = False

    @property
    def day(self) -> date:
        return utc_day(self.started_at)


@dataclass(frozen=True)
class Mark:
    """The operator's word that a frame shows this rank's emblem at (x, y), in shares of the frame."""

    frame: str
    rank: Rank
    x: float
    y: float
    for_everyone: bool
    first_day: date | None  # None for all of a streamer's videos
    scale: float | None = None  # the game's size, if it is not that of the streamer's profile


@dataclass(frozen=True)
class Reading:
    miss: Miss
    frame: str
    found: Detection | None

    @property
    def needs_a_mark(self) -> bool:
        return not (self.found and self.found.rank)


def misses(stores: Stores, streamer_id: str | None = None) -> list[Miss]:
    """Each streamer's latest first, so that the first few show as many streamers as they can."""
    found, counts, turns = [*_unseen(stores), *_failed_previews(stores, streamer_id)], Counter[str | None](), []
    for miss in (miss for miss in found if streamer_id in (None, miss.streamer_id)):
        counts[miss.streamer_id] += 1
        turns.append((counts[miss.streamer_id], miss))
    return [miss for _, miss in sorted(turns, key=lambda turn: turn[0])]


def miss_of(stores: Stores, frame: str) -> Miss:
    for miss in misses(stores, frame.split("/")[1] if frame.startswith("previews/") else None):
        if frame in miss.frames:
            return miss
    raise BadInput("That frame is no longer kept. Its fight may have been found since.")


def file_of(home: Home, frame: str) -> Path | None:
    return path if _FRAME.fullmatch(frame) and len(frame) < 200 and (path := home.path / frame).is_file() else None


def own_profile(stores: Stores, miss: Miss) -> Json:
    return in_force(streamers.profile_of(stores.control, miss.streamer_id or ""), miss.day)


class Draft:
    """What a mark makes of the stored profile. Nothing is stored before `save`."""

    def __init__(self, stores: Stores, mark: Mark) -> None:
        from sfot.marking import Marker  # slow to import
        from sfot.vision.stills import load_picture

        self._stores, self._mark, self._miss = stores, mark, miss_of(stores, mark.frame)
        self._check()
        self._marker = Marker(load_settings({}, worker_settings(stores.home)))
        self._load_picture = load_picture
        self._stored = self._with(self._marked())
        self.reading = self._read(self._miss, [mark.frame])

    @property
    def objection(self) -> str | None:
        """Why it may not be saved."""
        if not (found := self.reading.found) or not found.name:
            return "No name is read there. Mark the emblem's centre, in a frame that shows the name beside it."
        if self._mark.for_everyone and found.state != "complete":
            return "The name is cut off, so the plate's place is not sure. For everyone, mark a whole plate."
        return None

    def others(self) -> list[Reading]:
        """What it reads of a few other misses that it would hold for."""
        theirs = misses(self._stores, None if self._mark.for_everyone else self._miss.streamer_id)
        held_for = [miss for miss in theirs if miss != self._miss and miss.day >= (self._mark.first_day or date.min)]
        spread = held_for[:: max(1, len(held_for) // _MOST_TRIED)]
        return [self._read(miss, list(miss.frames)) for miss in spread[:_MOST_TRIED]]

    def save(self) -> None:
        if self.objection:
            raise BadInput(self.objection)
        if self._mark.for_everyone:
            shared_profile.store(self._stores.control, self._stored)
        else:
            profiles.store(self._stores.control, str(self._miss.streamer_id), self._stored)

    def _check(self) -> None:
        mark, miss = self._mark, self._miss
        if mark.first_day and mark.first_day > miss.day:
            raise BadInput(f"This video is of {miss.day}, so the profile must hold from that day or an earlier one.")
        if not (mark.for_everyone or miss.streamer_id):
            raise BadInput("This video has no streamer to keep a profile for.")
        if mark.for_everyone and not mark.first_day:
            raise BadInput("A profile for everyone needs the day of the patch.")
        if mark.for_everyone and not shared_profile.fills_the_frame(own_profile(self._stores, miss)):
            raise BadInput("For everyone, mark a frame that the game fills. This streamer's game is inset.")

    def _marked(self) -> Json:
        stores, mark, miss = self._stores, self._mark, self._miss
        if mark.for_everyone:
            before = Profile.from_json(in_force(shared_profile.stored(stores.control), miss.day))
        else:
            both = shared_profile.combined(stores, own_profile(stores, miss), miss.started_at)
            before = Profile.from_json(both).at(miss.started_at)
            before = replace(before, scale=mark.scale or before.scale)
        picture = self._load_picture(stores.home.path / mark.frame)
        after = self._marker.mark(picture, before, mark.rank, mark.x, mark.y, is_patch=mark.for_everyone)
        changed = profiles.without_defaults(after.to_json())
        return changed if mark.for_everyone else shared_profile.own_part(stores, changed, miss.started_at)

    def _with(self, part: Json) -> Json:
        """A narrower period that holds the frame's day is changed too, or it would overrule the mark."""
        control, streamer_id = self._stores.control, str(self._miss.streamer_id)
        stored = (
            shared_profile.stored(control) if self._mark.for_everyone else streamers.profile_of(control, streamer_id)
        )
        stored = profiles.with_profile(stored, part, self._mark.first_day)
        if period := period_on(stored.get("periods", []), self._miss.day):
            first, last = (None if day in (date.min, date.max) else day for day in days_of(period))
            stored = profiles.with_profile(stored, part, first, last)
        return stored

    def _read(self, miss: Miss, frames: list[str]) -> Reading:
        """From the first of the frames that shows a plate."""
        stores, drafted = self._stores, in_force(self._stored, miss.day)
        if self._mark.for_everyone:
            both = shared_profile.combine(own_profile(stores, miss) or profiles.default_profile(stores.home), drafted)
        else:
            both = shared_profile.combined(stores, drafted, miss.started_at)
        profile = Profile.from_json(both).at(miss.started_at)
        for frame in frames:
            if found := self._marker.read(self._load_picture(stores.home.path / frame), profile):
                return Reading(miss, frame, found)
        return Reading(miss, frames[0], None)


def _unseen(stores: Stores) -> list[Miss]:
    by_fight = defaultdict(list)
    for frame in unseen_frames.kept(stores):
        if frame.fight_start is not None:
            by_fight[frame.chunk.chunk_key, frame.fight_start].append(frame)
    found = []
    for frames in by_fight.values():
        chunk = frames[0].chunk
        seconds = {_name(stores.home, frame.path): frame.time for frame in frames}
        found.append(Miss(chunk.streamer_id, chunk.login, chunk.vod_started_at, seconds))
    return sorted(found, key=lambda miss: miss.started_at, reverse=True)


def _failed_previews(stores: Stores, streamer_id: str | None) -> list[Miss]:
    """The latest few, of all who have not asked to be hidden."""
    home, found = stores.home, []
    folders = [path for path in home.path.glob("previews/*/frames") if streamer_id in (None, path.parent.name)]
    latest = sorted(folders, key=lambda path: path.parent.stat().st_mtime, reverse=True)[:_MOST_PREVIEWS]
    for each in streamers.find(stores.control, ids=[path.parent.name for path in latest]) if latest else ():
        if not each.hidden_at and (preview := saved_preview(home, each.streamer_id)) and preview.frames:
            started_at = datetime.fromisoformat(preview.started_at) if preview.started_at else datetime.now(UTC)
            seconds = {_name(home, frame_file(home, each.streamer_id, time)): time for time in preview.frames}
            found.append(Miss(each.streamer_id, each.login, started_at, seconds, is_preview=True))
    return found


def _name(home: Home, path: Path) -> str:
    return path.relative_to(home.path).as_posix()
