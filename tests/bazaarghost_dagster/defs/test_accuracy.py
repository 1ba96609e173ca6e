from dataclasses import replace

import dagster as dg
import pytest

from bazaarghost_dagster.cli.running import open_jobs
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.stores.lake.sql_files import accuracy_checks
from sfot.records import UnseenFight


@pytest.mark.thorough
def test_a_fallen_share_fails_a_check_and_alerts_but_holds_nothing_back(index):
    [vod] = index.add(["Marrow"])
    [scan] = index.stores.lake.scans.read([vod.id])
    unseen = tuple(UnseenFight(start=200 * day, end=200 * day + 30, day=day) for day in range(2, 8))
    index.stores.lake.scans.replace([replace(scan, fights_on_clock=7, unseen_fights=unseen)])
    with open_jobs(index.home) as pipeline:
        assert pipeline.run(jobs.MEASURE)["found_by_streamer"]["dagster/row_count"] == 1
        results = {
            check.name: pipeline.instance.get_latest_asset_check_evaluation_record(
                dg.AssetCheckKey(dg.AssetKey(check.folder), check.name)
            ).status.value
            for check in accuracy_checks()
        }
    assert results == {
        "no_streamers_share_has_fallen": "FAILED",
        "everyones_share_has_not_fallen": "SUCCEEDED",
        "nine_names_in_ten_may_be_exact": "SUCCEEDED",
    }
    index.publish()
    assert (index.published_names(), index.incidents()) == (["Marrow"], [f"fights_unseen:{index.channel.id}"])
