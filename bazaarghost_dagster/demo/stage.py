"""The demo's made-up channels and VODs."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from bazaarghost_dagster.demo.double import BAZAAR, CHATTING, TwitchDouble
from bazaarghost_dagster.demo.video import Scene, write_vod

VETTED = ("lantern_lane", "copperkettle")
_SECONDS = 420
# By channel: the title, the second at which the game begins, and the matchups.
_VODS = (
    (
        "lantern_lane",
        "Ten wins or bust",
        0,
        [Scene(34, "Marrowind", "gold"), Scene(161, "pixel_fox7", "silver"), Scene(297, "Quillon", "legend")],
    ),
    (
        "lantern_lane",
        "Coffee first, then the climb",
        90,
        [Scene(128, "SaltyBiscuit", "diamond"), Scene(251, None, "gold"), Scene(372, "Marrowind", "diamond")],
    ),
    (
        "copperkettle",
        "Only friends, no weapons",
        0,
        [Scene(52, "xiaoyu88", "bronze"), Scene(183, "Marrowind", "gold"), Scene(330, "Tin.Teapot", "silver")],
    ),
)


def set_stage(twitch: TwitchDouble, folder: Path) -> None:
    """Draw the VODs into `folder` and put them on the double, beside a channel that waits to be vetted."""
    channels = {
        login: twitch.add_channel(login, display_name=login.title().replace("_", ""))
        for login in (*VETTED, "mossy_market")
    }
    for number, (login, title, game_starts, scenes) in enumerate(_VODS):
        write_vod(folder / str(number), _SECONDS, scenes, seed=number)
        twitch.add_vod(
            channels[login],
            media=folder / str(number),
            title=title,
            created_at=datetime.now(UTC) - timedelta(days=number, hours=3),
            chapters=[(0, CHATTING), (game_starts, BAZAAR)] if game_starts else [],
        )
    twitch.add_vod(channels["mossy_market"], media=folder / "0", title="A first look")
