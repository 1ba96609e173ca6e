"""The made-up home, and what the rows are about in it."""

import base64
import io
import json
import os
import random
import shutil
from datetime import UTC, datetime
from functools import cached_property

from PIL import Image

from bazaarghost_dagster.base.records import AvailabilityCheck, ChunkKey
from bazaarghost_dagster.demo import cards, drawing
from bazaarghost_dagster.demo.runs import Fight, Scene
from bazaarghost_dagster.demo.video import write_vod
from bazaarghost_dagster.pipeline.catalog import card_sources, vetting
from bazaarghost_dagster.pipeline.catalog.preview import make_preview
from bazaarghost_dagster.pipeline.publishing import moderation, reviewing
from bazaarghost_dagster.pipeline.publishing.publisher import model_and_publish
from bazaarghost_dagster.pipeline.scanning import backfilling, backlog, mending, unseen_frames
from bazaarghost_dagster.pipeline.scanning.recording import Recorder
from bazaarghost_dagster.platforms.twitch.platform import vod_url
from bazaarghost_dagster.stores.control import (
    check_requests,
    chunks,
    decisions,
    followers,
    held_names,
    incidents,
    leases,
    previews,
    reports,
    rescans,
    streamers,
    unpublished,
    vods,
)
from bazaarghost_dagster.stores.control.database import column, scalar
from bazaarghost_dagster.stores.search.database import open_search_database
from bazaarghost_dagster.stores.search.schema import migrate_search
from benchmarks.publishing_data import CROP_BYTES, FIRST_STREAMER, FIRST_VOD, Shape, fill
from sfot import WORKER_VERSION
from sfot.records import Detection, Result, Still
from sfot.samples import Judgement, Verdict

DISCORD_USER = "700000000000000001"
_DRAWN = Scene(40, "Marrowind", "gold", Fight(5, 3, "ghost"))
_DRAWN_SECONDS = 600
_USUAL_VODS = 6  # of a streamer
_FLAGGED_VODS = 50
_PUT_BACK = """
    delete from control.corrections; delete from control.reviews; delete from control.held_names;
    delete from control.reports; delete from control.followers; delete from control.no_skipping;
    delete from control.waiting_work; delete from control.facts where key = 'shared_profile';
    delete from search.reports; delete from search.report_rates; delete from search.visitor_rates;
    delete from search.browsers; delete from search.crops;
    update control.chunks set state = 'done', stretches = null where state = 'pending' and scanned_at is not null;
    update control.streamers set profile = null, profile_digest = null where profile is not null;
    update control.streamers set vetted_at = now(), unvetted_at = null, refreshed_at = now(), listed_at = now()
    where vetted_at is null;
    update control.streamers set vetted_at = null where login = 'newcomer';
"""


class Subjects:
    """Asking for one makes it ready, anew if the last row used it up."""

    newcomer, playable_vod = "newcomer", str(FIRST_VOD - 1)  # the only video that has pictures, and its channel
    vod = str(FIRST_VOD + 500)
    profile = json.dumps({"moved": [0.01, 0]})
    emblem_x, emblem_y = 76 - 100 * (drawing.name_width(_DRAWN.name) / 2 + 39) / drawing.WIDTH, 78.5
    # It is deleted before anything collects it.
    push_address, push_key, push_secret = "https://fcm.googleapis.com/made-up", "B" * 87, "A" * 22

    def __init__(self, stores, twitch, files, scale):
        """1x is 160 streamers, 1,000 VODs, 10,000 chunks and 30,000 matchups."""
        self.stores, self.control, self.twitch, self.files = stores, stores.control, twitch, files
        shape = Shape(30_000 * scale, 160 * scale, chunks_a_vod=10, detections_a_chunk=3)
        if not vods.all_ids(self.control):
            fill(stores, shape)
            migrate_search(self.control)
        self._put_on_twitch(shape)
        # Of the same size in each home.
        query = "select streamer_id from control.vods group by 1 having count(*) = %s order by 1 limit 1"
        self.streamer = scalar(self.control, query, [_USUAL_VODS])
        self.login = f"ch{self.streamer}"
        self.matchup, found = next(self._matchups([self.vod]))
        self.name, self.hero, self.loser = found.name, found.hero, "streamer" if found.winner == "ghost" else "ghost"
        self.card = next(each.id for each in found.board if each.id)
        self.chunk = str(stores.lake.scans.read([self.vod])[0].key)

    def __getitem__(self, name):
        return getattr(self, name)

    def make_ready(self, row):
        """Those that the row names after "with"."""
        row.partition(" with ")[2].format_map(self)

    def put_back(self):
        """Undo whatever the rows have decided or queued, so that the next starts from the same home."""
        stores, control = self.stores, self.control
        query = """
            select vod_id from control.corrections
            union select vod_id from control.vods join control.held_names on subject = streamer_id
        """
        unpublished.mark(control, column(control, query), urgent=False)
        for name in decisions.hidden_players(control):
            moderation.set_player_hidden(stores, name, False)
        for streamer_id in streamers.hidden_ids(control):
            moderation.set_streamer_hidden(stores, streamer_id, False)
        control.execute(_PUT_BACK)

    def publish(self):
        if unpublished.changes(self.control):
            model_and_publish(self.stores)

    def set_available(self, vod_ids, state):
        self.stores.lake.checks.append(AvailabilityCheck(key, datetime.now(UTC), state, "Made up.") for key in vod_ids)
        unpublished.mark(self.control, vod_ids, urgent=False)
        self.publish()

    def store_a_rescan(self):
        """The same names, with new crops, in a video that has hardly been rescanned before."""
        scan = random.choice(self.stores.lake.scans.read([_any_vod()]))
        backlog.requeue(self.control, [str(scan.key)])
        lease = leases.claim(self.control, [str(scan.key)], "backlog", "local", 60)
        Recorder(self.stores, lease).record_all([_read_again(scan)])
        leases.release(self.control, lease.id)

    @property
    def held_rescan(self):
        """Returns the streamer whose it is."""
        scan = self.stores.lake.scans.read(vods.all_ids(self.control, self.streamer))[0]
        rescans.set_aside(self.control, {str(scan.key): rescans.Reading(*_read_again(scan))}, is_held=True)
        return self.streamer

    @property
    def held_name(self):
        name = next(self._matchups(theirs := vods.all_ids(self.control, self.streamer)))[1].name
        self.control.execute("delete from control.held_names")
        held_names.add(self.control, self.streamer, name)
        unpublished.mark(self.control, theirs, urgent=True)
        return name

    @property
    def report(self):
        return self._open("wrong_name", self.matchup, "Suggested")

    @property
    def request(self):
        return self._open("remove_channel", self.login)

    @property
    def reviewed_matchup(self):
        reviewing.review(self.stores, "random", self.matchup, self.name, "right")
        return self.matchup

    @property
    def reviews(self):
        for matchup_id, found in self._matchups(vods.all_ids(self.control, self.streamer)):
            reviewing.review(self.stores, "random", matchup_id, found.name, "right")

    @property
    def another_matchup(self):
        """For what the site keeps once it has made it."""
        return next(self._matchups([_any_vod()]))[0]

    @property
    def matchups_with_crops(self):
        """One video's, since crops are not published by default."""
        found = dict(self._matchups([self.vod]))
        crops = [{"vod_id": self.vod, "slot": each.slot, "jpeg": _made_up_crop()} for each in found.values()]
        with open_search_database(self.stores.home) as search:
            search.rpc("publish_crops", {"batch": {"crops": crops}})
        return ",".join(found)

    @property
    def waiting_streamer(self):
        """Never vetted, and their preview reads well."""
        query = "update control.streamers set vetted_at = null, unvetted_at = null where streamer_id = %s"
        self.control.execute(query, [self.streamer])
        previews.record(self.control, self.streamer, Judgement(Verdict.READS_WELL, "Made up."), [])
        return self.streamer

    @cached_property
    def previewed_streamer(self):
        streamer_id = vetting.resolve_one(self.stores, self.newcomer)[0].streamer_id
        make_preview(self.stores, streamer_id)
        return streamer_id

    @cached_property
    def frame(self):
        """One of as many as are ever kept."""
        Image.fromarray(drawing.draw_matchup(_DRAWN.name, _DRAWN.rank, 1)).save(jpeg := io.BytesIO(), "JPEG")
        text = base64.b64encode(jpeg.getvalue()).decode()
        with_unseen = chunks.select(self.control, chunks.Selection(only_with_unseen_fights=True))
        for chunk in with_unseen[: unseen_frames.MOST_FRAMES]:
            still = Still(time=chunk.unseen_fights[0]["start"], jpeg=text)
            unseen_frames.keep(self.stores.home, _result(ChunkKey.parse(chunk.chunk_key), unseen_frames=(still,)))
        return next(iter(mending.misses(self.stores)[0].frames))

    @property
    def problem(self):
        incidents.open_incident(self.control, key := f"{incidents.SKIPPING_MISSED}:{self.streamer}", "Made up.")
        return key

    @property
    def asked_vod(self):
        return backfilling.ask_for_video(self.stores, vod_url(self.playable_vod))

    @property
    def unscanned_vod(self):
        theirs = chunks.select(self.control, chunks.Selection(vod_ids=[self.playable_vod]))
        backlog.requeue(self.control, chunks.keys_of(theirs))
        return self.playable_vod

    @property
    def flagged_vods(self):
        check_requests.add(self.control, random.sample(sorted(vods.all_ids(self.control)), _FLAGGED_VODS))

    @property
    def follower(self):
        follower_id = followers.enrol(self.control, "discord", DISCORD_USER)
        followers.follow(self.control, follower_id, followers.Follow(self.name, True, None))

    @cached_property
    def card_folder(self):
        return cards.write_catalogue(self.files / "cards")

    @property
    def card_source(self):
        card_sources.update(self.stores.home, [str(self.card_folder)])
        return self.card_folder

    @property
    def pictured_card(self):
        return self.card_source and next(iter(cards.CARDS.values())).id

    @property
    def profile_file(self):
        (path := self.files / "profile.json").write_text(self.profile)
        return path

    @property
    def new_folder(self):
        shutil.rmtree(path := self.files / "new", ignore_errors=True)
        return path

    @property
    def latest_export(self):
        return max(self.files.glob("exports/*"))

    def _put_on_twitch(self, shape):
        logins = [*(f"ch{FIRST_STREAMER + n}" for n in range(shape.streamers)), self.newcomer]
        channels = list(map(self.twitch.add_channel, logins))
        for vod in vods.read(self.control, set(vods.all_ids(self.control)) - {self.playable_vod}).values():
            channel = channels[int(vod.streamer_id) - FIRST_STREAMER]
            self.twitch.add_vod(
                channel, id=vod.vod_id, duration=vod.duration, created_at=vod.started_at, title=vod.title
            )
        if not (media := self.files / "video").joinpath("master.m3u8").exists():
            write_vod(media, _DRAWN_SECONDS, [_DRAWN])
        self.twitch.add_vod(channels[-1], media, id=self.playable_vod)

    def _matchups(self, vod_ids):
        """Those with a whole name, and the id of each."""
        for scan in self.stores.lake.scans.read(vod_ids):
            yield from ((f"{scan.key.vod_id}-{each.slot}", each) for each in scan.matchups if each.state == "complete")

    def _open(self, kind, *details):
        reports.add(self.control, kind, datetime.now(UTC).isoformat(), *details)
        return reports.oldest(self.control, [kind], 1)[0].report_id


def _any_vod():
    return str(FIRST_VOD + random.randrange(1000))


def _result(key, **more):
    where = {"chunk": str(key), "source": key.vod_id, "start": key.start, "end": key.end}
    return Result(status="complete", worker_version=WORKER_VERSION, **where, **more)


def _made_up_crop():
    return base64.b64encode(os.urandom(CROP_BYTES)).decode()


def _read_again(scan):
    found = [{key: value for key, value in vars(each).items() if key != "slot"} for each in scan.matchups]
    return _result(scan.key), [Detection(**each | {"evidence": _made_up_crop()}) for each in found]
