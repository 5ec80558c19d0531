"""Defaults for every DAG, and a task that links to the report that it made."""

from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from typing import Any

from airflow.sdk import BaseOperator, BaseOperatorLink, Param, conf, get_current_context
from airflow.sdk.exceptions import AirflowFailException

from firstlight.core.settings import Settings
from firstlight.jobs.notify import notify

REPORTS = "/firstlight/reports"


def _tell_operators(context: Any) -> None:
    task = context["ti"]
    notify(
        Settings.load(),
        f"Firstlight: {task.dag_id} needs attention",
        f"The task {task.task_id} failed in the DAG run {task.run_id}. Its log gives the cause.",
    )


def defaults(timeout: timedelta) -> dict[str, Any]:
    return {
        "start_date": datetime(2024, 1, 1, tzinfo=UTC),
        "catchup": False,
        "max_active_runs": 1,
        "tags": ["firstlight"],
        "default_args": {
            "retries": 2,
            "retry_delay": timedelta(minutes=5),
            "execution_timeout": timeout,
            "on_failure_callback": _tell_operators,
        },
    }


WINDOW_PARAMS = {
    name: Param(None, type=["null", "string"], format="date", description=description)
    for name, description in {
        "since": "The first day of posts. By default the usual number of days before the last.",
        "until": "The last day of posts. By default the day before this run is for.",
    }.items()
}


def window() -> tuple[date | None, date]:
    """From the run's own date and never the clock, so that a retry or a backfill sees the same."""
    context: Any = get_current_context()
    since, until = (
        context["params"][name] and date.fromisoformat(context["params"][name])
        for name in WINDOW_PARAMS
    )
    run = context["dag_run"]  # one that was triggered by hand may have no logical date
    return since, until or (run.logical_date or run.run_after).date() - timedelta(days=1)


class ReportLink(BaseOperatorLink):
    name = "Report"

    def get_link(self, operator: BaseOperator, *, ti_key: Any) -> str:
        base = conf.get("api", "base_url", fallback="") or ""
        return f"{base.rstrip('/')}{REPORTS}/{getattr(operator, 'report', '')}"


class ReportOperator(BaseOperator):
    """With `fail_on_alarm`, a report that needs a look fails its task, and so notifies."""

    operator_extra_links = (ReportLink(),)
    template_fields = ("arguments",)

    def __init__(
        self,
        *,
        make: Callable[..., Any],
        arguments: tuple[Any, ...] = (),
        fail_on_alarm: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.make, self.arguments, self.fail_on_alarm = make, arguments, fail_on_alarm

    def execute(self, context: Any) -> str:
        filed = self.make(Settings.load(), *self.arguments)
        self.report = f"{filed.kind}/{filed.id}"
        if filed.alarm and self.fail_on_alarm:
            raise AirflowFailException(filed.verdict)
        return str(filed.verdict)
