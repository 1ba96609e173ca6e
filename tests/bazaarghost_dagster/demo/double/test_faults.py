AVATAR = "/avatars.example/1.svg"


def test_filters_and_count_choose_the_requests(twitch, raw):
    twitch.faults.add(host="avatars.example", path="size=2", method="GET", status=502, count=1)
    statuses = [raw.get(path).status_code for path in (AVATAR, "/other/?size=2", *[f"{AVATAR}?size=2"] * 2)]
    assert statuses == [each.status for each in twitch.requests()] == [200, 404, 502, 200]


def test_a_rate_repeats_with_its_seed(twitch, raw):
    runs = []
    for _ in range(2):
        fault = twitch.faults.add(rate=0.3, seed=4)
        runs.append([raw.get(AVATAR).status_code for _ in range(40)])
        twitch.faults.remove(fault)
    assert runs[0] == runs[1]
    assert 4 <= runs[0].count(503) <= 20


def test_status_200_serves_an_error_page_until_cleared(twitch, raw):
    twitch.faults.add(status=200)
    assert raw.get(AVATAR).text.startswith("<!doctype html>")
    twitch.faults.clear()
    assert raw.get(AVATAR).text.startswith("<svg")
