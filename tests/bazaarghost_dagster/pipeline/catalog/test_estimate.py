from bazaarghost_dagster.pipeline.catalog import estimate
from bazaarghost_dagster.platforms.twitch.platform import Twitch
from tests.support.pipeline import attempt, catalog, vet


def test_a_dry_run_asks_only_about_what_the_catalog_does_not_settle(stores, twitch, monkeypatch):
    vet(stores, channel := twitch.add_channel("lantern"))
    done, waiting = (twitch.add_vod(channel, duration=1800) for _ in range(2))
    attempt(stores, next(key for key in catalog(stores) if key.startswith(done.id)))
    new, looked_up, look_up = twitch.add_vod(channel, duration=3600), [], Twitch.look_up
    monkeypatch.setattr(Twitch, "look_up", lambda self, vod: looked_up.append(vod.vod_id) or look_up(self, vod))

    def chunks_by_vod():
        return {
            each.vod_id: len(each.to_scan) for each in estimate.estimate_streamers(stores, [channel.id], None, None)
        }

    assert (chunks_by_vod(), looked_up) == ({new.id: 2, waiting.id: 1}, [new.id])
    monkeypatch.setattr(estimate, "MOST_LISTED_AFRESH", 0)
    assert chunks_by_vod() == {waiting.id: 1}
    stores.control.execute("update control.streamers set refreshed_at = now() - interval '2 days'")
    assert chunks_by_vod() == {new.id: 2, waiting.id: 1}
