"""Compares the last 28 days of posts with the model version's pinned reference, each Monday.

It is red if they have drifted. The task links to its report
([the latest](/firstlight/reports/drift)). A backfill reports on earlier weeks.
"""

from datetime import timedelta
from typing import Any

from airflow.sdk import DAG

from firstlight.core.settings import Settings
from firstlight.dags.parts.tasks import WINDOW_PARAMS, ReportOperator, defaults, window


def make(settings: Settings) -> Any:
    from firstlight.jobs.monitoring import report_drift

    return report_drift(settings, settings.home / "reports", *window())


with DAG(
    "firstlight_drift",
    description="Have scores, flags, lengths or sources moved from the reference?",
    doc_md=__doc__,
    schedule="0 14 * * 1",
    params=WINDOW_PARAMS,
    **defaults(timeout=timedelta(hours=1)),
):
    ReportOperator(task_id="report", make=make)
