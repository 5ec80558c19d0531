"""Collects consented posts, lands them from Kafka, scores them, checks, and opens cases.

A night takes all that is waiting, whenever it was posted, so a missed night needs no backfill.
It is red if a post failed, the quality gate held its scores, or a source is silent for too long.
`finish` returns the counts, and `quality_gate` links to the report
([the latest](/firstlight/reports/quality)). Only numbers pass between tasks.
"""

from dataclasses import asdict
from datetime import timedelta

from airflow.sdk import TriggerRule, dag, task
from airflow.sdk.exceptions import AirflowFailException

from firstlight.core.settings import Settings
from firstlight.dags.parts.tasks import ReportOperator, defaults
from firstlight.jobs import cases, nightly
from firstlight.jobs.quality import check_night
from firstlight.jobs.retention import enforce_retention


@dag(
    dag_id="firstlight_nightly",
    description="Collect consented posts, score them, and check the result",
    doc_md=__doc__,
    schedule="0 2 * * *",
    **defaults(timeout=timedelta(hours=10)),
)
def firstlight_nightly() -> None:
    @task
    def start() -> int:
        """Open a run, and pin its model version."""
        return nightly.start(Settings.load())

    @task
    def retain(run: int) -> dict[str, int]:
        """Erase what was withdrawn, and expire what is past its retention period."""
        return asdict(enforce_retention(Settings.load(), run))

    @task
    def collect(run: int) -> None:
        """Offer what is new in the drop folder and on linked Reddit accounts."""
        nightly.collect(Settings.load(), run)

    @task
    def land(run: int) -> list[int]:
        """Move the Kafka topic to the inbox, drain the drop folder, and size the set of workers."""
        nightly.land(Settings.load(), run)
        return [run] * nightly.workers_needed(Settings.load())

    @task(queue="gpu")
    def score(run: int) -> int:
        """Anonymize, describe and score until the inbox is empty. Returns this worker's share."""
        return nightly.score(Settings.load(), run)

    @task(queue="gpu")
    def rescore(run: int) -> None:
        """Score stored posts with the promoted and the shadow version, where they have not."""
        nightly.rescore(Settings.load(), run)

    @task(trigger_rule=TriggerRule.ALL_DONE)
    def open_cases(run: int) -> dict[str, int]:
        """Open cases from evidence over time. The workers have opened the others already."""
        return asdict(cases.open_cases(Settings.load(), run))

    @task
    def finish(run: int) -> dict[str, int]:
        """Count what became of every post. Fails if anything was set aside."""
        account = nightly.finish(Settings.load(), run)
        if account.problems:
            raise AirflowFailException(
                f"{len(account.problems)} set aside, the rest done: {account.states}. "
                f"`firstlight status --run {run}` lists each with its cause and place."
            )
        return account.states

    run = start()
    # What the other workers scored is checked and shown even if one of them failed.
    quality_gate = ReportOperator(
        task_id="quality_gate",
        doc_md="Run the Great Expectations suites, and hold the run's scores if they fail.",
        make=check_night,
        arguments=(run,),
        fail_on_alarm=False,
        trigger_rule=TriggerRule.ALL_DONE,
    )
    workers, rescored, finished = land(run), rescore(run), finish(run)  # type: ignore[arg-type]
    retain(run) >> collect(run) >> workers  # type: ignore[arg-type]
    score.expand(run=workers) >> rescored >> quality_gate >> open_cases(run) >> finished  # type: ignore[arg-type]
    [rescored, quality_gate] >> finished


firstlight_nightly()
