import os
import shutil
import time

import pytest

from bazaarghost_dagster.base.errors import LakeDamaged, PermanentError
from bazaarghost_dagster.pipeline.upkeep.backup_names import surplus
from bazaarghost_dagster.pipeline.upkeep.daily_backups import back_up_daily, watch_backups, why_none_leaves
from tests.support.damage import live_files, truncate


@pytest.fixture
def folder(index, tmp_path):
    index.add(["Marrow"])
    index.home.values.update(BAZAARGHOST_BACKUP_FOLDER=str(tmp_path / "backups"), BAZAARGHOST_BACKUP_KEEP="2")
    return tmp_path / "backups"


def test_only_this_homes_oldest_daily_backups_go_and_only_after_a_good_one(index, folder):
    first = back_up_daily(index.stores)
    suffix = first.name[first.name.index("-daily") :]
    older = [folder / f"bazaarghost-2020010{day}-024300{suffix}" for day in (1, 2)]
    others = [folder / "bazaarghost-20190101-000000.zip", folder / "bazaarghost-20190101-000000-daily-0a1b2c3d.zip"]
    others.append(folder / f"a-copy-of-{older[0].name}")
    first.rename(older[1])
    for path in (older[0], *others):
        path.touch()
    newest = back_up_daily(index.stores)
    assert set(folder.iterdir()) == {newest, older[1], *others}

    truncate(live_files(index, "detections")[0])
    with pytest.raises(LakeDamaged):
        back_up_daily(index.stores)
    assert set(folder.iterdir()) == {newest, older[1], *others}


def test_backups_are_on_by_default_and_stop_short_of_filling_the_disk(index, monkeypatch):
    first = back_up_daily(index.stores)
    assert first.parent == index.home.path / "backups"
    usage = shutil.disk_usage(first)
    with monkeypatch.context() as patched:
        patched.setattr(shutil, "disk_usage", lambda path: usage._replace(free=50_000_000))
        with pytest.raises(PermanentError, match="has 50 MB free"):
            back_up_daily(index.stores)
        first.rename(first.with_name(f"bazaarghost-2020{first.name.removeprefix('bazaarghost-')[4:]}"))
        patched.setattr(shutil, "disk_usage", lambda path: usage._replace(total=1000))
        newest = back_up_daily(index.stores)
    assert list(first.parent.iterdir()) == [newest]

    index.home.values["BAZAARGHOST_BACKUP_KEEP"] = "0"
    assert back_up_daily(index.stores) is None
    assert "No daily backup" in why_none_leaves(index.home)


@pytest.mark.parametrize(
    ("keep", "cap", "days_gone"), [(7, 400, []), (7, 399, [1]), (2, 400, [2, 1]), (7, 1, [3, 2, 1])]
)
def test_the_count_and_the_total_are_bounded_but_the_verified_one_stays(keep, cap, days_gone):
    names = {day: f"bazaarghost-2020010{day}-024300-daily-0a1b2c3d.zip" for day in (1, 2, 3, 4)}
    sizes = dict.fromkeys([*names.values(), "bazaarghost-20190101-024300-daily-ffffffff.zip", "notes.txt"], 100)
    assert surplus(sizes, names[4], keep, cap) == [names[day] for day in days_gone]


def test_an_old_or_absent_backup_raises_an_alert_until_the_next(index, folder):
    watch_backups(index.stores)
    assert index.incidents() == []
    index.control.execute("update control.facts set noted_at = now() - interval '2 days'")
    watch_backups(index.stores)
    assert index.incidents() == ["backup_old"]

    path = back_up_daily(index.stores)
    assert index.incidents() == []
    os.utime(path, (0, time.time() - 2 * 86_400))
    watch_backups(index.stores)
    assert index.incidents() == ["backup_old"]


def test_backups_dated_by_a_fast_clock_do_not_push_out_the_new_one(index, folder):
    index.home.values["BAZAARGHOST_BACKUP_KEEP"] = "1"
    first = back_up_daily(index.stores)
    first.rename(first.with_name(f"bazaarghost-9{first.name.removeprefix('bazaarghost-')[1:]}"))
    newest = back_up_daily(index.stores)
    assert list(folder.glob("*.zip")) == [newest]
