"""`control.no_skipping`: the streamers, and the videos without one, whose every keyframe is scouted."""

from bazaarghost_dagster.stores.control.database import scalar
from bazaarghost_dagster.stores.postgres.connection import Connection


def set_skipping(control: Connection, subject: str, *, allowed: bool) -> None:
    if allowed:
        control.execute("delete from control.no_skipping where subject = %s", [subject])
    else:
        control.execute("insert into control.no_skipping (subject) values (%s) on conflict do nothing", [subject])


def is_off(control: Connection, subject: str) -> bool:
    return bool(scalar(control, "select true from control.no_skipping where subject = %s", [subject]))
