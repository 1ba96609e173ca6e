"""What the buttons that decide on visitors' reports and requests do."""

import re
from dataclasses import dataclass

from bazaarghost_dagster.apps.console.forms import Fields, Notice
from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.pipeline.health.kinds import DAEMON_SILENT
from bazaarghost_dagster.pipeline.health.problems import current_problems
from bazaarghost_dagster.pipeline.publishing import granting, moderation, wrong_readings
from bazaarghost_dagster.pipeline.publishing.hide_plan import HidePlan, plan_hide, with_near_names
from bazaarghost_dagster.pipeline.publishing.withdrawing import withdraw_without_lake
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import reports

_SHOWN_SOON = "The site shows it after the next publication, usually within a minute."


@dataclass(frozen=True, kw_only=True)
class HideQuestion(Notice):
    plan: HidePlan
    report: str  # the visitor's request that the hide answers, if any


def accept(stores: Stores, fields: Fields) -> Notice:
    wrong_readings.accept_report(stores, _report_id(fields))
    return Notice(f"Accepted. {_SHOWN_SOON}")


def correct(stores: Stores, fields: Fields) -> Notice:
    """For a report whose suggestion is wrong too."""
    with stores.control.transaction():
        dismiss(stores, fields)
        moderation.correct_name(stores, fields["matchup"], fields["name"])
    return Notice(f"Corrected. {_SHOWN_SOON}")


def dismiss(stores: Stores, fields: Fields) -> Notice:
    wrong_readings.close_report(stores, _report_id(fields), "dismissed")
    return Notice("Dismissed.")


def grant(stores: Stores, fields: Fields) -> Notice:
    request = _request(stores, fields)
    if request.kind == "remove_name":
        return preview_hide(stores, {"name": request.subject, "report": fields["report"]})
    outcome = granting.grant(stores, request)
    if request.kind == "remove_channel":
        _withdraw_unless_the_daemon_will(stores)
    return Notice(outcome)


def preview_hide(stores: Stores, fields: Fields) -> Notice:
    plan = with_near_names(stores, plan_hide(stores, fields["name"]))
    return HideQuestion("Nothing is hidden yet: see below what would go.", plan=plan, report=fields["report"])


def hide(stores: Stores, fields: Fields) -> Notice:
    """The name may be another than the request's, where that was mistyped."""
    request = _request(stores, fields) if fields["report"] else None
    outcome = moderation.hide_player(stores, fields["name"]).outcome()
    if request:
        reports.delete_requests(stores.control, request.kind, request.subject)
    _withdraw_unless_the_daemon_will(stores)
    return Notice(outcome)


def decline(stores: Stores, fields: Fields) -> Notice:
    if fields["kind"]:
        return Notice(f"Dismissed {counted(reports.delete_requests(stores.control, fields['kind']), 'request')}.")
    request = _request(stores, fields)
    reports.delete_requests(stores.control, request.kind, request.subject)
    return Notice("Dismissed.")


def _withdraw_unless_the_daemon_will(stores: Stores) -> None:
    if any(problem.key == DAEMON_SILENT for problem in current_problems(stores.control)):
        withdraw_without_lake(stores)


def _request(stores: Stores, fields: Fields) -> reports.Report:
    for request in reports.oldest(stores.control, reports.REQUESTS, 1, _report_id(fields)):
        return request
    raise BadInput("That request has been decided.")


def _report_id(fields: Fields) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", fields["report"]):
        raise BadInput("That is not the number of a report.")
    return int(fields["report"])
