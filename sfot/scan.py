"""Probe, scout and read: from a window of a video to the matchups that begin in it."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial
from itertools import pairwise

from sfot.cards.index import IndexFile
from sfot.clock_log import ClockFinder, ClockLog
from sfot.fight import LONGEST_WAIT
from sfot.fight_boards import FightBoards
from sfot.game import SHORTEST_DAY_SECONDS, Clock, shows_a_matchup
from sfot.layout import Layout
from sfot.profiles import Profile
from sfot.records import Detection, Gap, Skipping, Still, UnseenFight
from sfot.segment_starts import SegmentStarts
from sfot.settings import Settings
from sfot.sightings import PlateAppearance, find_appearances, frames_with_history, reaching_back, sight
from sfot.skipping import Skipper
from sfot.tracking import FightTracker
from sfot.unseen import LONGEST_STRETCH, UnseenFights
from sfot.video import KEYFRAME_SECONDS, MAX_LEAD, SLACK, Frame, Position, Track, Video, Waiting, recorded_past
from sfot.vision.clock import ClockReader
from sfot.vision.gate import Gate
from sfot.vision.geometry import FRAME_HEIGHT, Place
from sfot.vision.inference import Weights
from sfot.vision.picture import Picture
from sfot.vision.reader import NameReader
from sfot.vision.verdict import SOLID, Ballot, Matchup, View

log = logging.getLogger(__name__)

REPEAT_SECONDS = 6  # the same plate again this soon is the same screen, briefly hidden
MIN_FRAMES, MAX_FRAMES = 2, 5
REFUTING_FRAMES = 4  # legible frames without a plate, after which the scout was wrong
CLOSE_STEP = 0.45  # seconds between the frames that are read where the keyframes do not settle a name
_NEXT_SEGMENT_SECONDS = 12  # the next segment begins within this
_AROUND_PLATE_SECONDS = 6  # the clock is asked about a plate without a name for so long on each side
_USUAL_SIZES = (0.65, 1.25)  # of a plate, as a share of what the game's scale predicts


@dataclass(frozen=True)
class Summary:
    """Fields of the result."""

    skipped_seconds: float = 0
    skipping_would_miss: tuple[float, ...] = ()
    unfinished_fights: int = 0
    unfetched_results: int = 0
    fights_on_clock: int = 0
    unseen_fights: tuple[UnseenFight, ...] = ()
    unseen_frames: tuple[Still, ...] = ()
    cards_digest: str | None = None
    weights_digest: str | None = None


class Scanner:
    """Make one a process. Raises `SfotError` at once if anything that the settings name is missing or damaged."""

    def __init__(self, settings: Settings, gate: Callable[[Weights], Gate] = Gate) -> None:
        self._settings, self._make_gate = settings, gate
        self._weights = Weights(settings.weights)
        self._reader, self._clock_reader = NameReader(settings, self._weights), ClockReader(self._weights)
        self._cards = IndexFile(settings.cards) if settings.cards else None
        if self._cards:
            self._cards.current()
        # With less than this beyond its edges, a chunk could not tell which matchups are its neighbour's.
        self._reach = max(settings.overlap, REPEAT_SECONDS + 2 * settings.cadence)

    @cached_property
    def _gate(self) -> Gate:
        return self._make_gate(self._weights)

    def scan(
        self,
        video: Video,
        start: float,
        end: float,
        *,
        profile: Profile,
        recorded_at: datetime | None = None,
        skipping: Skipping = "off",
    ) -> Iterator[Detection | Gap | Position | Summary]:
        """Yield the matchups that begin in [start, end), each once its fight is over; the seconds not scanned; the
        position reached; and last a summary. In a growing video a matchup may come twice, and the later one holds."""
        layout = Layout(self._gate, profile.at(recorded_at), self._clock_reader)
        earliest = start - self._reach - SHORTEST_DAY_SECONDS - LONGEST_STRETCH
        starts = SegmentStarts(video, earliest, end + self._reach + LONGEST_WAIT)
        logs = {
            track: ClockLog(track, starts, ClockFinder(self._clock_reader, layout))
            for track in (video.scout, video.reader)
        }
        skipper = Skipper(
            video,
            logs[video.scout],
            starts,
            skipping,
            legible=logs[video.reader],
            probes_ahead=3 * self._settings.prefetch,
            shows_plate=lambda frame: sight(frame, layout),
        )
        index, cards_digest = self._cards.current() if self._cards else (None, None)
        find_clock = partial(self._find_clock, layout=layout)
        boards = FightBoards(index, video.reader, starts, find_clock) if index else None
        fights = FightTracker(video, starts, logs[video.scout], logs[video.reader], boards)
        unseen = UnseenFights(
            video,
            (start, end),
            starts,
            (logs[video.scout], logs[video.reader]),
            scout=partial(self._matchups, video, layout=layout, clock=logs[video.scout]),
            reread=partial(self._legible_matchups, video.reader, layout=layout),
            keeps_stills=self._settings.evidence,
        )
        yield from fights.follow(unseen.watch(self._matchups(video, start, end, layout, skipper, logs[video.scout])))
        unseen_fights = unseen.besides(fights.days)
        yield Summary(
            skipped_seconds=skipper.seconds_skipped(start, end),
            skipping_would_miss=tuple(skipper.would_miss),
            unfinished_fights=fights.unfinished_fights,
            unfetched_results=fights.unfetched_results,
            fights_on_clock=len(fights.days) + len(unseen_fights),
            unseen_fights=unseen_fights,
            unseen_frames=unseen.stills_of(unseen_fights),
            cards_digest=cards_digest,
            weights_digest=self._weights.digest,
        )

    def empty_summary(self) -> Summary:
        """Of a window with no video in it, which must not look as if other cards or weights had scanned it."""
        return Summary(
            cards_digest=self._cards.current()[1] if self._cards else None, weights_digest=self._weights.digest
        )

    def matchups(self, video: Video, start: float, end: float, profile: Profile) -> Iterator[Matchup | Gap | Position]:
        """The plates alone, with the picture behind each. The clock is not asked."""
        return self._matchups(video, start, end, Layout(self._gate, profile))

    def _find_clock(self, frame: Frame, layout: Layout) -> tuple[Clock, Place] | None:
        picture = Picture.from_frame(frame.picture)
        return next(filter(None, (self._clock_reader.find(picture, profile) for profile in layout.profiles)), None)

    def _matchups(
        self,
        video: Video,
        start: float,
        end: float,
        layout: Layout,
        skipper: Skipper | None = None,
        clock: ClockLog | None = None,
    ) -> Iterator[Matchup | Gap | Position]:
        cadence, reach = self._settings.cadence, self._reach
        keyframes = partial(skipper.keyframes, until=end + MAX_LEAD) if skipper else video.scout.keyframes
        frames = keyframes(start - reach, end + reach + MAX_LEAD, cadence=cadence)
        frames = frames_with_history(frames, video.scout, start, lookback=reach, cadence=cadence)
        before: PlateAppearance | None = None
        lost_before: Gap | None = None  # the last gap before the window
        reached = start
        for item in find_appearances(layout.following(frames), layout, until=end):
            if isinstance(item, Gap):
                if item.end <= start:
                    lost_before = max(item, lost_before or item, key=lambda gap: gap.end)
                yield from _clipped(reaching_back(item, end) if reached < end else item, start, end)
            elif isinstance(item, PlateAppearance):
                # The lost frames would have told whether this plate is the previous window's, or repeats one of those.
                if lost_before and item.times[0] - lost_before.end <= REPEAT_SECONDS:
                    yield from _clipped(replace(lost_before, end=item.times[0]), start, end)
                if start <= item.begins < end:
                    yield from self._confirmed(item, before, video, layout, skipper, clock, (start, end))
                before = item
            elif isinstance(item, Waiting):
                yield Waiting(min(max(item.time, start), end))
            else:
                reached = min(max(item.time, start), end)
                yield Position(reached)

    def _legible_matchups(self, track: Track, start: float, end: float, layout: Layout) -> Iterator[Matchup | Frame]:
        """Between two keyframes that show the clock, where it has proved that a fight began. Also what was searched."""
        for frame in _every_other_keyframe(track, start, end):
            if isinstance(frame, Frame):
                yield frame
                if sight(frame, layout):
                    break
        else:
            return
        frames = track.keyframes(start + SLACK, end - SLACK, cadence=KEYFRAME_SECONDS)
        for item in find_appearances(frames, layout, until=end):
            if isinstance(item, PlateAppearance):
                item.begins = max(start, item.times[0] - KEYFRAME_SECONDS / 2)
                if isinstance(found := self._read(track, item, layout), Matchup):
                    yield replace(found, last_seen=item.last_seen)

    def _confirmed(
        self,
        appearance: PlateAppearance,
        before: PlateAppearance | None,
        video: Video,
        layout: Layout,
        skipper: Skipper | None,
        clock: ClockLog | None,
        window: tuple[float, float],
    ) -> Iterator[Matchup | Gap | Waiting]:
        """Its matchup, unless the legible rendition shows none, or shows that it is the one `before` again."""
        track = video.reader
        if skipper and appearance.solid_times:
            track.prefetch_first_keyframes(_segments_beside(track, appearance))
        found = self._read(track, appearance, layout)
        if isinstance(found, Matchup) and found.detection.state == "unreadable":
            yield from recorded_past(video, appearance.last_seen + _AROUND_PLATE_SECONDS, appearance.begins)
            if not _stands(found, appearance, layout, clock):
                log.warning("dropped a possible plate at %g s: it has no name, and no other sign", appearance.begins)
                return
        if isinstance(found, Gap):
            yield from _clipped(found, *window)
        elif found and not (before and self._repeats(before, appearance, found, track, layout, clock)):
            if skipper:
                skipper.note_matchup(appearance.begins, appearance.times[0], appearance.last_seen)
            yield replace(found, last_seen=appearance.last_seen)

    def _repeats(
        self,
        before: PlateAppearance,
        appearance: PlateAppearance,
        found: Matchup,
        track: Track,
        layout: Layout,
        clock: ClockLog | None,
    ) -> bool:
        if appearance.times[0] - before.last_seen > REPEAT_SECONDS:
            return False
        earlier = self._read(track, before, layout)
        if not isinstance(earlier, Matchup):
            return False
        return _alike(earlier.detection, found.detection) and _stands(earlier, before, layout, clock)

    def _read(self, track: Track, appearance: PlateAppearance, layout: Layout) -> Matchup | Gap | None:
        """None where the legible rendition does not bear the scout out."""
        ballot = Ballot(self._reader, layout.profile.covered_from)
        fading: list[View] = []
        seen: set[float] = set()
        failure = None
        for frame in _frames_to_read(track, appearance):
            if isinstance(frame, Gap):
                failure = frame
            elif frame.time not in seen:
                seen.add(frame.time)
                picture = Picture.from_frame(frame.picture)
                if plate := layout.find_plate(picture, layout.profile.plate_threshold):
                    (fading.append if plate.opacity < SOLID else ballot.add)(View(picture, plate))
                refuted = len(seen) >= REFUTING_FRAMES and not (len(ballot) or fading)
                if refuted or ballot.settled or max(len(ballot), len(fading)) >= MAX_FRAMES:
                    break
        fading.sort(key=lambda view: view.plate.opacity)
        while fading and len(ballot) < MIN_FRAMES:
            ballot.add(fading.pop())
        if len(ballot) >= MIN_FRAMES:
            matchup = ballot.close(appearance.begins, evidence=self._settings.evidence)
            if matchup is None:
                log.warning(
                    "dropped a possible plate at %g s: neither it nor its name is convincing", appearance.begins
                )
            return matchup
        if failure or not seen:
            reason = failure.reason if failure else f"{track.name} has no frames here"
            return Gap(start=appearance.begins, end=appearance.times[-1] + KEYFRAME_SECONDS, reason=reason)
        if len(ballot):
            log.warning("dropped a possible plate at %g s: only one legible frame shows it", appearance.begins)
        return None


def _stands(found: Matchup, appearance: PlateAppearance, layout: Layout, clock: ClockLog | None) -> bool:
    """A tooltip beside a small card can pass the gate. So without a name the clock decides, or else the size."""
    if found.detection.state != "unreadable":
        return True
    times = appearance.solid_times or appearance.times
    around = appearance.begins - _AROUND_PLATE_SECONDS, appearance.last_seen + _AROUND_PLATE_SECONDS
    verdict = shows_a_matchup(clock.in_keyframes(*around), times[0], times[-1]) if clock else None
    scale = found.view.plate.place.unit * FRAME_HEIGHT / found.view.picture.height
    is_usual = any(_USUAL_SIZES[0] <= scale / each.scale <= _USUAL_SIZES[1] for each in layout.profiles)
    return is_usual if verdict is None else verdict


def _every_other_keyframe(track: Track, start: float, end: float) -> Iterator[Frame | Gap]:
    """Between the two, last first. A plate lasts long enough to show in one, and the rest may cost a segment more."""
    while (end := end - 2 * KEYFRAME_SECONDS) > start + SLACK:
        for span in track.fetch_spans(max(start, end - KEYFRAME_SECONDS) + SLACK, end + SLACK)[-1:]:
            yield from track.keyframes(*span, cadence=KEYFRAME_SECONDS)


def _segments_beside(track: Track, appearance: PlateAppearance) -> list[float]:
    """Where the clock will be looked for, should the plate be borne out."""
    spans = track.fetch_spans(appearance.begins - 1, appearance.last_seen + _NEXT_SEGMENT_SECONDS)
    before = [start for start, end in spans if end <= appearance.solid_times[-1]][:1]
    return before + [start for start, _ in spans if start > appearance.last_seen][:1]


def _frames_to_read(track: Track, appearance: PlateAppearance) -> Iterator[Frame | Gap]:
    """Cheapest first: the keyframes that lie early in their segments, the other keyframes, then the frames between."""
    times = appearance.solid_times or appearance.times
    yield from track.cheap_frames(times, step=CLOSE_STEP)
    spans = track.fetch_spans(times[0] - SLACK, times[-1] + 2 * CLOSE_STEP + SLACK)
    groups = [[time for time in times if begin <= time + SLACK < end] for begin, end in spans[:-1]]
    groups += [[time for time in times if begin <= time + SLACK] for begin, _ in spans[-1:]]  # up to the video's end
    parts = [(group, span) for group, span in zip(groups, spans, strict=True) if group]
    parts, wanted = parts[1:] + parts[:1], MIN_FRAMES
    for group, (begin, end) in parts:
        # Two frames are usually enough, and the download stops where they do.
        stops = sorted({min(end, time + SLACK) for time in (group[:wanted][-1], group[-1])})
        for first, last in pairwise([begin, *stops]):
            yield from track.keyframes(first, last, cadence=KEYFRAME_SECONDS)
        wanted = 1
    for group, (_, end) in parts:
        yield from track.frames(group[0] + CLOSE_STEP, end, step=CLOSE_STEP)
    if len(times) == 1:
        yield from track.frames(times[0] - KEYFRAME_SECONDS, times[0] + KEYFRAME_SECONDS, step=CLOSE_STEP)


def _alike(one: Detection, other: Detection) -> bool:
    if one.rank != other.rank:
        return False
    if "unreadable" in (one.state, other.state) or one.name == other.name:
        return True
    shorter, longer = sorted((one, other), key=lambda found: len(found.name or ""))
    return shorter.state == "partial" and (longer.name or "").startswith(shorter.name or "")


def _clipped(gap: Gap, start: float, end: float) -> Iterator[Gap]:
    if max(gap.start, start) < min(gap.end, end):
        yield replace(gap, start=max(gap.start, start), end=min(gap.end, end))
