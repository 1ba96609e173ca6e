"""Visitors' reports of a wrong name or result, which the operator accepts or dismisses."""

from typing import Any, Literal, cast

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.publishing.moderation import correct_name, correct_winner
from bazaarghost_dagster.pipeline.publishing.visitors import drain_reports
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import (
    decisions,
    reports,
)
from bazaarghost_dagster.stores.lake.public import names_and_winners
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse


def open_reports(stores: Stores, limit: int = 200) -> list[dict[str, Any]]:
    """Oldest first, as `reports list --json` prints them, each with the name and the winner shown now."""
    found = reports.oldest(stores.control, reports.REPORTS, limit)
    with open_warehouse(stores, {str(report.vod_id) for report in found}, only=["matchups"]) as session:
        shown = names_and_winners(session)
    return [
        {
            "report_id": report.report_id,
            "vod_id": report.vod_id,
            "matchup_id": report.subject,
            "suggested_name": report.note if report.kind == "wrong_name" else None,
            "reported_at": report.reported_at,
            "name": None,
            "suggested_winner": report.note if report.kind == "wrong_result" else None,
            "winner": None,
        }
        | shown.get(report.subject, {})
        for report in found
    ]


def accept_report(stores: Stores, report_id: int) -> None:
    with stores.control.transaction():
        report = close_report(stores, report_id, "accepted")
        if report.kind == "wrong_name":
            correct_name(stores, report.subject, str(report.note))
        else:
            correct_winner(stores, report.subject, cast(decisions.CorrectedWinner, report.note))


def dismiss_all_reports(stores: Stores) -> int:
    """Those still in the inbox too. Ours go first, to make room for them."""
    dismissed = len(reports.close(stores.control, None, "dismissed"))
    drain_reports(stores)
    return dismissed + len(reports.close(stores.control, None, "dismissed"))


def close_report(stores: Stores, report_id: int, state: Literal["accepted", "dismissed"]) -> reports.Report:
    for report in reports.close(stores.control, report_id, state):
        return report
    raise BadInput(f"There is no open report {report_id}.")
