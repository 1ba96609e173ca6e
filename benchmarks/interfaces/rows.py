"""What is timed, and what is not.

A star marks a row whose job is the whole home. A name in braces is one of `Subjects`, and those after "with" only
have to exist.
"""


def _rows(text):
    return [line.strip() for line in text.strip().splitlines()]


def words_of(row):
    """Without the star and the subjects that only have to exist."""
    return row.removesuffix(" *").partition(" with ")[0]


NOT_TIMED = {
    "bazaarghost up": "It serves until stopped: see benchmarks.orchestration.",
    "bazaarghost demo": "It serves until stopped, on a home of its own.",
    "bazaarghost serve": "It serves until stopped. Its routes are timed.",
    "bazaarghost console": "It serves until stopped. Its pages and actions are timed.",
    "bazaarghost down": "It stops the Postgres whose share is being counted.",
    "job scan_chunks": "See benchmarks.orchestration. `ingest` runs it for one chunk.",
    "job follow_live": "It lasts as long as the streams: see benchmarks.live.",
    "console /actions/add_how_bazaar": "`refresh_cards` would then call the real site. The rest is `update_cards`.",
}

# Each undoes or repeats what the ones before it did.
COMMANDS = _rows("""
    --help
    status
    search {name}
    search {name} --all *
    correct {matchup} Corrected
    correct {matchup} --undo
    remove {matchup}
    remove {matchup} --undo
    hide player {name} --yes
    hide player {name} --undo
    hide video {vod}
    hide video {vod} --undo
    hide streamer {streamer}
    hide streamer {streamer} --undo
    streamers vet {login}
    streamers unvet {login}
    streamers vet --reads-well with {waiting_streamer}
    streamers check {login}
    streamers skipping {login} off
    streamers skipping {login} on
    streamers profile {login} --set {profile_file}
    streamers profile {login} --clear --yes
    streamers preview {newcomer}
    streamers set {streamer} --priority 0
    streamers list *
    streamers queue
    held list with {held_name}
    held keep {held_name}
    held release {held_name}
    reports list with {report}
    reports accept {report}
    reports dismiss {report}
    review export {new_folder} with {reviews}
    pause
    resume
    backfill --dry-run --streamer {streamer}
    backfill --dry-run *
    rescan --dry-run {vod}
    rescan --dry-run *
    retry --dry-run
    ingest {unscanned_vod}
    notify
    publish
    check *
    sweep *
    cards update {card_folder}
    cards list
    cards remove {card_source}
    sql "from matchups where vod_id = '{vod}'"
    sql "from card_win_rates" *
    db migrate
    dagster run list
    site build {new_folder}
    discord register
    doctor --only machine --only databases
    doctor --only twitch --only video --video {playable_vod}
    doctor --only lake *
    repair --dry-run *
    prune --dry-run --keep 0 *
    backup {files}/backup.zip --overwrite *
    restore {files}/backup.zip --overwrite *
    hide player NeverFought --yes
    restore --overwrite {files}/backup.zip *
    hide player NeverFought --undo
    publish --rebuild *
""")

PRUNED_VIDEOS = 50
# By their names. They run while so many videos are gone.
PRUNING = {
    f"prune of {PRUNED_VIDEOS} videos": "prune --keep 0 --to {files}/exports",
    f"import after the prune of {PRUNED_VIDEOS} videos": "import {latest_export}",
}

# The job lasts an hour, so one round of its duties is timed.
HOUSEKEEPING = "keep_house"
JOBS = _rows("""
    publish_changes
    notify_followers
    add_video with {asked_vod}
    backfill_videos
    preview_streamers
    refresh_cards with {card_source}
    compact_lake
    sweep_availability with {flagged_vods} *
    poll_streams *
    reconcile_subscriptions *
    discover_streamers *
    refresh_catalog *
    measure_accuracy *
    compare_and_republish *
    repair_lake *
    back_up *
    tidy_history *
    tidy_lake *
    cap_archive *
""")

# What is posted is written as a query.
CONSOLE = _rows("""
    /
    /streamers
    /streamers/{streamer}
    /streamers/{previewed_streamer}/sheet
    /vetting
    /chunks
    /chunks?q={vod}
    /accuracy
    /accuracy?streamer={streamer}
    /accuracy/held with {held_name}
    /accuracy/review/random
    /accuracy/review/doubtful
    /accuracy/answer
    /patch with {frame}
    /patch/frame?frame={frame}
    /patch/mark?frame={frame}
    /patch/mark?frame={frame}&rank=gold&x={emblem_x}&y={emblem_y}&scope=everyone&day=2020-01-01
    /cards
    /reports with {report}
    /open/site
    /static/console.css
    /site/css/base.css
    POST /actions/pause
    POST /actions/resume
    POST /actions/retry
    POST /actions/resend
    POST /actions/rerun?chunk={chunk}
    POST /actions/backfill?url=https://www.twitch.tv/videos/{vod}
    POST /actions/drop?url={asked_vod}
    POST /actions/mend?problem={problem}
    POST /actions/decide_rescan?subject={held_rescan}&accept=yes
    POST /actions/find?channel={login}
    POST /actions/preview?streamer={streamer}
    POST /actions/vet?streamer={waiting_streamer}
    POST /actions/vet_these?vet:{waiting_streamer}=on
    POST /actions/vet_all_that_read_well with {waiting_streamer}
    POST /actions/unvet?streamer={streamer}
    POST /actions/check_now?streamer={streamer}
    POST /actions/skip?streamer={streamer}&setting=off
    POST /actions/rescan?streamer={streamer}
    POST /actions/steer?streamer={streamer}&priority=0
    POST /actions/limit_age
    POST /actions/save_mark?frame={frame}&rank=gold&x={emblem_x}&y={emblem_y}
    POST /actions/save_profile?streamer={streamer}&part=new&profile={profile}
    POST /actions/save_shared_profile?from=2020-01-01&profile={profile}
    POST /actions/rescan_unseen?streamer={streamer}
    POST /actions/rescan_unseen *
    POST /actions/review?queue=random&matchup={matchup}&shown={name}&verdict=right
    POST /actions/undo_review?queue=random&matchup={reviewed_matchup}
    POST /actions/decide_held?name={held_name}&subject={streamer}&decision=released
    POST /actions/accept?report={report}
    POST /actions/correct?report={report}&matchup={matchup}&name=Corrected
    POST /actions/dismiss?report={report}
    POST /actions/grant?report={request}
    POST /actions/decline?report={request}
    POST /actions/preview_hide?name={name}
    POST /actions/hide?name={name}
    POST /actions/update_cards
    POST /actions/remove_cards?source={card_source}
""")

SITE = _rows("""
    /
    /index.html
    /?q={name}
    /?player={name}
    /share?matchup={matchup}
    /preview.png?matchup={another_matchup}
    /feed.atom?name={name}
    /matchups.csv?player={name}
    /cards/{pictured_card}.webp
    /sitemap.xml *
    /robots.txt
    /healthz
    /notifications.js
    /manifest.webmanifest
    /art/icon.png
    /css/base.css
    /js/main.js
    /rest/v1/rpc/search_matchups?query={name}
    /rest/v1/rpc/suggest_names?query={name}
    /rest/v1/rpc/latest_matchups
    /rest/v1/rpc/list_matchups
    /rest/v1/rpc/list_matchups?player={name}
    /rest/v1/rpc/list_matchups?card={card}
    /rest/v1/rpc/list_matchups?hero={hero}&day=3&rank=gold
    /rest/v1/rpc/matchups_csv?card={card}
    /rest/v1/rpc/get_matchup?id={matchup}
    /rest/v1/rpc/matchup_crops?ids={matchups_with_crops}
    /rest/v1/rpc/get_vod?id={vod}
    /rest/v1/rpc/vod_matchups?id={vod}
    /rest/v1/rpc/list_vods
    /rest/v1/rpc/get_player?name={name}
    /rest/v1/rpc/player_news?name={name}
    /rest/v1/rpc/get_streamer?streamer={streamer}
    /rest/v1/rpc/get_vetted_streamer?streamer={login}
    /rest/v1/rpc/streamer_vods?streamer={streamer}
    /rest/v1/rpc/list_streamers
    /rest/v1/rpc/list_cards
    /rest/v1/rpc/get_card?card={card}
    /rest/v1/rpc/get_hero?hero={hero}
    /rest/v1/rpc/site_totals
    /rest/v1/rpc/push_key
    POST /rest/v1/rpc/report_stale_video?vod_id={vod}
    POST /rest/v1/rpc/report_wrong_name?id={matchup}&suggested_name=Suggested
    POST /rest/v1/rpc/report_wrong_result?id={matchup}&winner={loser}
    POST /rest/v1/rpc/send_request?kind=remove_name&subject={name}
    POST /rest/v1/rpc/set_push_follows?address={push_address}&p256dh={push_key}&auth={push_secret}&names={name}
    POST /eventsub?broadcaster_user_id={streamer}
    POST /discord?command=search&name={name}
    POST /discord?command=search&name={name}&while=typing
    POST /discord?command=notify&name={name}
    POST /discord?command=list with {follower}
    POST /discord?command=forget with {follower}
    POST /discord?command=setchannel
    POST /discord?command=clearchannel
    POST /discord?command=help
""")
