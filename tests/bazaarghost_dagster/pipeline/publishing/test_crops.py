import random

import pytest

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.pipeline.availability.sweep import sweep
from bazaarghost_dagster.pipeline.publishing import moderation
from tests.support.indexing import seen

BIG = 400_000


def crops(index):
    return index.in_search("select jpeg from search.crops order by jpeg")


def cropped_vods(index):
    return index.in_search("select id from search.crops join search.vods on ref = vod_ref order by id")


def big_plate(seed):
    return [seen(100, f"name{seed}", crop=random.Random(seed).randbytes(BIG))]


def test_crops_follow_the_setting_and_the_decisions_and_are_sent_once(index, calls):
    plates = [seen(100, "Marrow", crop=b"m"), seen(200, "Shy", crop=b"s"), seen(300, None, state="masked", crop=b"x")]
    [vod] = index.add(plates, chunks=2)
    index.publish()
    assert crops(index) == []

    index.home.values["BAZAARGHOST_PUBLISH_CROPS"] = "true"
    index.publish(everything=True)
    assert crops(index) == [b"m", b"s"]
    index.scan(vod, seen(1900, "Quill", crop=b"q"), chunk=1)
    calls.fail_before = lambda function: function == "publish_crops"
    with pytest.raises(TransientError):
        index.publish()
    del calls.fail_before
    assert index.publish().crops_written == 1

    moderation.set_player_hidden(index.stores, "Shy", True)
    index.publish()
    assert crops(index) == [b"m", b"q"]
    moderation.set_player_hidden(index.stores, "Shy", False)
    index.lose(vod)
    index.publish()
    index.regain(vod)
    index.publish()
    assert crops(index) == [b"m", b"q", b"s"]

    index.home.values["BAZAARGHOST_PUBLISH_CROPS"] = "false"
    index.publish()
    assert (crops(index), len(index.published())) == ([], 4)


def test_near_the_cap_the_oldest_crops_go_for_good_and_every_matchup_stays(index):
    index.publish()
    [empty] = index.in_search("select (search_database_size() ->> 'database_bytes')::bigint")
    cap = (empty + 2.8 * BIG) / 0.85
    index.home.values.update(BAZAARGHOST_PUBLISH_CROPS="true", BAZAARGHOST_SEARCH_CAP_MB=str(cap / 1e6))
    vods = index.add(*map(big_plate, range(4)))
    index.publish()
    assert cropped_vods(index) == [vod.id for vod in vods[2:]]
    assert index.incidents() == ["database_near_cap"]

    index.add(big_plate(5), days_old=9)
    sweep(index.stores, "all")
    assert index.publish(everything=True).crops_written == 0

    index.home.values["BAZAARGHOST_SEARCH_CAP_MB"] = "0.001"
    index.publish()
    assert (crops(index), len(index.published())) == ([], 5)
    index.home.values["BAZAARGHOST_SEARCH_CAP_MB"] = "450"
    index.publish()
    assert index.incidents() == []


def test_turning_crops_off_deletes_more_than_one_call_can(index):
    index.add(*[[seen(6 * place, "Marrow") for place in range(290)]] * 7)
    index.publish()
    added = "insert into search.crops (vod_ref, slot, jpeg) select vod_ref, slot, 'x' from search.matchups returning 1"
    assert len(index.in_search(added)) > 2000
    index.publish()
    assert crops(index) == []
