from bazaarghost_dagster.pipeline.publishing.site_facts import publish_site_facts
from bazaarghost_dagster.stores.control import followers
from bazaarghost_dagster.stores.search.database import open_search_database


def test_a_follower_whom_the_search_database_has_not_seen_can_stop_while_the_inbox_is_full(index):
    address, keys = "https://fcm.googleapis.com/earlier", {"p256dh": "B" * 87, "auth": "a" * 22}
    followers.enrol(index.control, "push", address, keys)
    index.control.execute("insert into search.report_rates values ('push', date_trunc('hour', now(), 'UTC'), 200)")
    with open_search_database(index.home) as search:
        publish_site_facts(index.control, search)
        assert search.rpc("set_push_follows", {"address": address, **keys}) == {"received": True}
