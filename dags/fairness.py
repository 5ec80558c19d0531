"""Compares self-reported groups and age bands over the last 90 days, each month.

It is red if errors against questionnaires differ between groups. The task links to its report
([the latest](/firstlight/reports/fairness)). A backfill reports on earlier months.
"""

from datetime import timedelta
from typing import Any

from airflow.sdk import DAG

from firstlight.core.settings import Settings
from firstlight.dags.parts.tasks import WINDOW_PARAMS, ReportOperator, defaults, window


def make(settings: Settings) -> Any:
    from firstlight.jobs.monitoring import report_fairness

    return report_fairness(settings, settings.home / "reports", *window())


with DAG(
    "firstlight_fairness",
    description="Do flags and errors differ between self-reported groups?",
    doc_md=__doc__,
    schedule="0 15 1 * *",
    params=WINDOW_PARAMS,
    **defaults(timeout=timedelta(hours=1)),
):
    ReportOperator(task_id="report", make=make)
