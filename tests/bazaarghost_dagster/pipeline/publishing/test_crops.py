import random

import pytest

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.pipeline.availability.sweep import sweep
from bazaarghost_dagster.pipeline.publishing import moderation, size_cap
from bazaarghost_dagster.pipeline.publishing.size_cap import SIZE_KEY, enforce_size_cap
from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.search.database import open_search_database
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


def size(index):
    return index.in_search("select search_database_size()")[0]


@pytest.fixture
def small_database(index, monkeypatch):
    """Supabase also counts the 9 MB of Postgres's own catalog, beside which these few crops would be nothing."""
    measure = size_cap._measure

    def without_the_catalog(home, search):
        size = measure(home, search)
        return size | {"database_bytes": size["disk_bytes"]}

    if "SUPABASE_URL" in index.home.values:
        monkeypatch.setattr(size_cap, "_measure", without_the_catalog)


def cap_with_room_for(index, crop_bytes):
    """Returns the cap, in bytes."""
    cap = (size(index)["disk_bytes"] - size(index)["crop_file_bytes"] + 1.4 * crop_bytes) / 0.85
    index.home.values.update(BAZAARGHOST_PUBLISH_CROPS="true", BAZAARGHOST_SEARCH_CAP_MB=str(cap / 1e6))
    return cap


@pytest.mark.parametrize("index", ["direct"], indirect=True)
def test_supabase_is_measured_as_it_measures_itself(index):
    index.publish()
    assert key_values.recall(index.control, SIZE_KEY)["database_bytes"] == size(index)["disk_bytes"]
    with open_search_database(index.home) as search:
        index.home.values["SUPABASE_URL"] = "http://127.0.0.1:1"
        enforce_size_cap(index.stores, search)
    [whole] = index.in_search("select pg_database_size(current_database())")
    assert key_values.recall(index.control, SIZE_KEY)["database_bytes"] == pytest.approx(whole, rel=0.05)


@pytest.mark.thorough
@pytest.mark.usefixtures("small_database")
@pytest.mark.parametrize("crop_size", [1650, 2100, 5000])
def test_when_matchups_need_the_room_the_files_shrink_and_the_newest_crops_come_back_once(index, crop_size):
    jpeg = random.Random(1).randbytes(crop_size)
    index.home.values["BAZAARGHOST_PUBLISH_CROPS"] = "true"
    vods = index.add(*[[seen(10 * place, f"name{place % 10}", crop=jpeg) for place in range(150)]] * 6)
    index.publish()
    cap = cap_with_room_for(index, 2.2 * 150 * crop_size)
    assert size(index)["disk_bytes"] > cap

    assert [index.publish().crops_written for _ in range(2)] == [0, 300]
    assert index.publish(everything=True).crops_written == 0
    assert set(cropped_vods(index)) == {vod.id for vod in vods[-2:]}
    assert size(index)["disk_bytes"] < 0.85 * cap
    assert size(index)["matchups"] == 900


@pytest.mark.usefixtures("small_database")
def test_near_the_cap_the_oldest_crops_go_for_good_and_every_matchup_stays(index):
    index.publish()
    cap_with_room_for(index, 2.7 * BIG)
    vods = index.add(*map(big_plate, range(3)))
    index.publish()
    assert cropped_vods(index) == [vod.id for vod in vods[1:]]
    assert index.incidents() == ["database_near_cap"]

    index.add(big_plate(5), days_old=9)
    sweep(index.stores, "all")
    assert index.publish(everything=True).crops_written == 0

    index.home.values["BAZAARGHOST_SEARCH_CAP_MB"] = "0.001"
    index.publish()
    assert (crops(index), len(index.published())) == ([], 4)
    index.home.values["BAZAARGHOST_SEARCH_CAP_MB"] = "450"
    index.publish()
    assert index.incidents() == []


def test_turning_crops_off_deletes_more_than_one_call_can(index):
    index.add(*[[seen(6 * place, f"name{place % 10}") for place in range(290)]] * 7)
    index.publish()
    added = "insert into search.crops (vod_ref, slot, jpeg) select vod_ref, slot, 'x' from search.matchups returning 1"
    assert len(index.in_search(added)) > 2000
    index.publish()
    assert crops(index) == []
