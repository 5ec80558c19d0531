"""The nightly job as an Airflow DAG. Only a run's number and its counts pass between tasks."""

from dataclasses import asdict
from datetime import UTC, datetime, timedelta

from airflow.sdk import dag, task
from airflow.sdk.exceptions import AirflowFailException

from firstlight.core.settings import Settings
from firstlight.jobs import nightly
from firstlight.jobs.retention import enforce_retention


@dag(
    dag_id="firstlight_nightly",
    description="Collect consented posts, land them from Kafka, and score them",
    schedule="0 2 * * *",
    start_date=datetime(2026, 1, 1, tzinfo=UTC),
    catchup=False,  # a night takes all that is waiting, whenever it was posted
    max_active_runs=1,
    default_args={"retries": 2, "retry_delay": timedelta(minutes=5)},
    tags=["firstlight"],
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
    def land(run: int) -> None:
        """Move all that is in the Kafka topic to the inbox, and drain the drop folder."""
        nightly.land(Settings.load(), run)

    @task
    def score(run: int) -> None:
        """Anonymize, describe and score all that is in the inbox."""
        nightly.score(Settings.load(), run)

    @task
    def rescore(run: int) -> None:
        """Score stored posts with the promoted and the shadow version, where they have not."""
        nightly.rescore(Settings.load(), run)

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
    retain(run) >> collect(run) >> land(run) >> score(run) >> rescore(run) >> finish(run)  # type: ignore[arg-type]


firstlight_nightly()
