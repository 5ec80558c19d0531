"""Tells the deputy of an urgent case that nobody has claimed by its deadline.

It also repeats a message to the on-call reviewer that could not be sent. The web app does the same
each minute; this DAG keeps the promise while the app is down.
"""

from datetime import timedelta

from airflow.sdk import dag, task

from firstlight.core.settings import Settings
from firstlight.dags.parts.tasks import defaults
from firstlight.jobs import cases


@dag(
    dag_id="firstlight_escalation",
    description="Tell the deputy of urgent cases that nobody has claimed",
    doc_md=__doc__,
    schedule="*/15 * * * *",
    **defaults(timeout=timedelta(minutes=5)),
)
def firstlight_escalation() -> None:
    @task(retries=0)
    def escalate() -> None:
        """Fails if a message cannot be sent."""
        cases.escalate(Settings.load())

    escalate()


firstlight_escalation()
