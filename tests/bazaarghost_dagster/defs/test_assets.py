"""What the Dagster UI shows is true."""

import dagster as dg
import polars as pl
import pytest

from bazaarghost_dagster.base.errors import BadInput, NothingAnswered
from bazaarghost_dagster.defs.loading import load_definitions
from bazaarghost_dagster.defs.resources import stores_resource
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.partitions import CHUNKS, PLACEHOLDER, register_chunks
from bazaarghost_dagster.stores.control import streamers
from bazaarghost_dagster.stores.control.database import column
from tests.support.pipeline import attempt, catalog, due_chunks, published_matchups, seen, vet


def materialize_all(pipeline, key):
    job = load_definitions().resolve_implicit_global_asset_job_def()
    resources = {"stores": stores_resource(pipeline.stores.home)}
    result = job.execute_in_process(instance=pipeline.instance, partition_key=key, resources=resources)
    return {event.asset_key for event in result.get_asset_materialization_events()}


def shown(pipeline, key):
    wanted = dg.AssetRecordsFilter(dg.AssetKey("detections"), asset_partitions=[key])
    (latest,) = pipeline.instance.fetch_materializations(wanted, limit=1).records
    return {name: item.value for name, item in latest.asset_materialization.metadata.items()}


def start_backfill(pipeline, **form):
    pipeline.run(jobs.BACKFILL, {"ops": {"backfill": {"config": form}}})
    target = pipeline.instance.get_backfills()[0].asset_backfill_data.target_subset
    return sorted(each.partition_key for each in target.iterate_asset_partitions())


@pytest.fixture
def every_asset():
    return load_definitions().resolve_asset_graph().materializable_asset_keys


def test_materialize_all_with_one_partition_reaches_search(pipeline, stores, twitch, vod_folder, every_asset):
    vet(stores, channel := twitch.add_channel("streamer"))
    vod = twitch.add_vod(channel, media=vod_folder)
    register_chunks(pipeline.instance, keys := catalog(stores))
    assert materialize_all(pipeline, keys[0]) == every_asset
    assert [row["name"] for row in published_matchups(stores.home, vod.id)] == ["Marrow", "pixel_fox7"]
    expected = {"streamer": "streamer", "date": f"{vod.created_at:%Y-%m-%d}", "dagster/partition_row_count": 2}
    assert expected.items() <= shown(pipeline, keys[0]).items()
    assert shown(pipeline, keys[0])["video"].endswith(vod.id)


def test_materialize_all_in_an_empty_home_without_credentials_says_what_to_do(pipeline, stores, every_asset):
    stores.home.values.update(TWITCH_CLIENT_ID="", TWITCH_CLIENT_SECRET="")
    pipeline.instance.add_dynamic_partitions(CHUNKS, [PLACEHOLDER])
    assert materialize_all(pipeline, PLACEHOLDER) == every_asset
    assert "backfill_videos" in shown(pipeline, PLACEHOLDER)["status"]


def test_a_range_keeps_what_cannot_be_scanned_again_and_reports_a_gap(pipeline, stores, twitch, vod_folder):
    vet(stores, kept := twitch.add_channel("kept"), dropped := twitch.add_channel("dropped"))
    expired, _, _ = (twitch.add_vod(channel, media=vod_folder) for channel in (kept, dropped, kept))
    register_chunks(pipeline.instance, keys := catalog(stores))
    attempt(stores, keys[0], seen(10, "Marrow"))
    twitch.delete_vod(expired)
    streamers.unvet(stores.control, dropped.id)
    twitch.faults.add(host="cdn.example", path="/3.ts", status=404)

    pipeline.run(jobs.SCAN, tags=jobs.scan_tags(keys, "backlog"))
    statuses = [shown(pipeline, key)["status"].partition(".")[0] for key in keys]
    assert statuses[:2] == ["Earlier results kept", "Not scanned"]
    assert statuses[2].startswith("Scanned, but")
    assert column(stores.control, "select state from control.chunks order by chunk_key") == [
        "done",
        "pending",
        "pending",
    ]


@pytest.mark.parametrize("host", ["api.twitch.tv", "gql.twitch.tv"])
def test_cataloging_is_not_green_when_every_call_failed(pipeline, stores, twitch, host):
    vet(stores, channel := twitch.add_channel("streamer"))
    twitch.add_vod(channel, duration=600)
    twitch.faults.add(host=host, path="/videos" if host.startswith("api") else "/gql", status=500)
    with pytest.raises(NothingAnswered, match="500"):
        pipeline.run(jobs.CATALOG)


def test_the_catalogs_assets_write_the_snapshots_of_their_names(pipeline, stores, twitch):
    vet(stores, channel := twitch.add_channel("streamer"))
    vod = twitch.add_vod(channel, duration=600)
    for job in (jobs.DISCOVER, jobs.CATALOG):
        pipeline.run(job)
    keys = [pl.read_delta(stores.lake.path / name)[:, 0].to_list() for name in ("streamers", "vods", "segments")]
    assert keys == [[channel.id], [vod.id], [vod.id]]


def test_the_backfill_job_reaches_retired_keys_and_the_far_end_of_the_backlog(pipeline, stores, twitch, vod_folder):
    vet(stores, busy := twitch.add_channel("busy"), quiet := twitch.add_channel("quiet"))
    done, _ = twitch.add_vod(busy, media=vod_folder), twitch.add_vod(busy, duration=600)
    twitch.add_vod(quiet, duration=600)
    *retired, ahead, far = catalog(stores)
    for key in retired:
        attempt(stores, key)
    stores.control.execute(
        """
        insert into control.chunks (chunk_key, vod_id, start_second, end_second, lane)
        select format('%%s_%%s_%%s', %(vod)s::text, n, n + 1), %(vod)s, n, n + 1, 'backlog'
        from generate_series(100001, 150000) as n
        """,
        {"vod": ahead.partition("_")[0]},
    )
    assert due_chunks(stores, limit=60_000).index(far) > 50_000
    assert start_backfill(pipeline, video=done.url) == retired
    assert start_backfill(pipeline, streamer="quiet", since=f"{done.created_at:%Y}-01-01") == [far]
    assert pipeline.instance.get_dynamic_partitions(CHUNKS) == [*retired, far]


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({}, "either a video"),
        ({"streamer": "nobody"}, "No streamer"),
        ({"streamer": "streamer", "since": "last week"}, "not a day"),
        ({"streamer": "streamer", "until": "2001-01-01"}, "nothing to scan"),
    ],
)
def test_a_bad_backfill_form_names_its_fault(pipeline, stores, twitch, form, cause):
    vet(stores, twitch.add_channel("streamer"))
    with pytest.raises(BadInput, match=cause):
        start_backfill(pipeline, **form)
