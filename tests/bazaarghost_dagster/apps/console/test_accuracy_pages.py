from dataclasses import replace

from sfot.records import UnseenFight
from tests.support.indexing import seen
from tests.support.ops import open_console


def test_a_held_name_is_a_problem_with_its_crops_and_can_be_released(index):
    index.add([seen(100 * place, "New<b>", crop=b"widget") for place in range(1, 6)])
    index.publish()
    with open_console(index.home) as console:
        assert "Lantern: New<b> was read in four of ten fights in a row." in console.words("/")
        crops = [console.get(path).text.count("base64,d2lkZ2V0") for path in ("/", "/accuracy/held")]
        assert crops == [4, 5]
        fields = {"subject": index.channel.id, "name": "New<b>"}
        assert "Choose one of" in console.press("decide_held", **fields, decision="maybe")
        assert "is released for Lantern" in console.press("decide_held", **fields, decision="released")
        assert "Released 1 New<b> in the fights of Lantern Keep it out" in console.words("/accuracy/held")
    index.publish()
    assert (len(index.published_names()), index.incidents()) == (5, [])


def test_the_figures_show_the_clocks_fights_and_the_sample(index):
    with open_console(index.home) as console:
        assert "No scan has seen a fight" in console.words("/accuracy")
        [vod] = index.add([seen(100, "Marrow", crop=b"plate"), "Kai"])
        [scan] = index.stores.lake.scans.read([vod.id], crops=True)
        unseen = (UnseenFight(start=900, end=930, day=3),)
        index.stores.lake.scans.replace([replace(scan, fights_on_clock=3, unseen_fights=unseen)])
        verdict = {"queue": "random", "matchup": f"{vod.id}-100", "shown": "Marrow", "verdict": "right"}
        assert console.press("review", **verdict) == "Saved."
        figures = console.words(f"/accuracy?streamer={index.channel.id}")
        assert "Lantern 2 of 3 66.6%" in figures
        assert "1 of 1 sampled name; 95% interval 20.6% to 100.0%" in figures
        assert "No plate is left to review. Your latest verdicts" in console.words("/accuracy/review/random")
        assert [console.get(path).status_code for path in ("/accuracy?streamer=0", "/accuracy/review/x")] == [404, 404]
