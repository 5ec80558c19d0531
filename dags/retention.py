"""Erases what was withdrawn before the grace period, and expires old texts and failed posts.

Each night does this too. This DAG keeps the promise while the nightly one is paused or stuck.
"""

from dataclasses import asdict
from datetime import timedelta

from airflow.sdk import dag, task

from firstlight.core.settings import Settings
from firstlight.dags.parts.tasks import defaults
from firstlight.jobs.retention import enforce_retention


@dag(
    dag_id="firstlight_retention",
    description="Erase what was withdrawn, and expire what is too old to keep",
    doc_md=__doc__,
    schedule="0 13 * * *",
    **defaults(timeout=timedelta(hours=2)),
)
def firstlight_retention() -> None:
    @task
    def retain() -> dict[str, int]:
        """Returns how much was removed."""
        return asdict(enforce_retention(Settings.load()))

    retain()


firstlight_retention()
