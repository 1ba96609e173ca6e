"""The demo's made-up channels and VODs."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from bazaarghost_dagster.demo.cards import row
from bazaarghost_dagster.demo.double import BAZAAR, CHATTING, TwitchDouble
from bazaarghost_dagster.demo.runs import Fight, Scene
from bazaarghost_dagster.demo.video import write_vod

VETTED = ("lantern_lane", "copperkettle")
FOLLOWER, FOLLOWED = "700000000000000001", "Marrowind"  # a Discord user
_SECONDS = 420
_DAGGERS = row("Glass Dagger, Black Flag, Glass Dagger, Silk Kite")
_FISH = row("Glass Dagger, Flying Fish, Black Flag, Tide Compass, Tin Crown")
_SLOOP = row("Tide Compass, Flying Fish, Paper Sloop, Black Flag, Glass Dagger, Silk Kite")
_COILS = row("Spark Coil, Sand Clock, Brass Key, Spark Coil, Tin Crown")
_TOWER = row("Brass Key, Old Anvil, Cog Tower, Sand Clock, Spark Coil")
_SPICE = row("Spice Jar, Moon Cap, Dew Drop, Silk Kite")
_PINE = row("Dew Drop, Night Tulip, Elder Pine, Moon Cap, Spice Jar, Spark Coil")
# By channel: the title, the second at which the game begins, and the matchups.
_VODS = (
    (
        "lantern_lane",
        "Ten wins or bust",
        0,
        [
            Scene(34, "pixel_fox7", "silver", Fight(11, 6, "streamer", prestige=1, boards=(_PINE, _SLOOP))),
            Scene(161, "Marrowind", "gold", Fight(12, 7, "ghost", prestige=1, seconds=20, boards=(_TOWER, _SLOOP))),
            Scene(297, "Quillon", "legend", Fight(1, 0, "streamer", boards=(_SPICE, _DAGGERS))),
        ],
    ),
    (
        "lantern_lane",
        "Coffee first, then the climb",
        90,
        [
            Scene(128, "SaltyBiscuit", "diamond", Fight(3, 2, "ghost", boards=(_COILS, _DAGGERS))),
            Scene(251, None, "gold", Fight(4, 2, "streamer", prestige=17, boards=(_SPICE, _FISH))),
            Scene(372, "Marrowind", "diamond", Fight(5, 3, "streamer", prestige=17, boards=(_TOWER, _FISH))),
        ],
    ),
    (
        "copperkettle",
        "Only friends, no weapons",
        0,
        [
            Scene(52, "xiaoyu88", "bronze", Fight(4, 3, "streamer", boards=(_DAGGERS, _COILS))),
            Scene(183, "Marrowind", "gold", Fight(5, 4, "ghost", boards=(_PINE, _COILS))),
            Scene(330, "Tin.Teapot", "silver", Fight(6, 4, None, prestige=15, boards=(_FISH, _TOWER))),
        ],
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
