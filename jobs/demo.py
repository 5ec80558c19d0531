"""A whole night, for a bundled cohort of invented participants."""

import secrets
import tempfile
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from firstlight.consent.policy import RULES
from firstlight.core.errors import FirstlightError, Problem
from firstlight.core.home import ensure_home
from firstlight.core.settings import Settings
from firstlight.jobs import analysis, users
from firstlight.jobs.accounts import Account, status
from firstlight.jobs.cases import UNTOLD, Caseload
from firstlight.jobs.consent import import_roster, withdraw
from firstlight.jobs.demo_crowd import make_crowd
from firstlight.jobs.demo_files import read_cohort, write_cohort
from firstlight.jobs.ingest import ingest
from firstlight.jobs.monitoring import report_drift, report_fairness
from firstlight.jobs.nightly import run_nightly
from firstlight.jobs.outcomes import import_outcomes
from firstlight.jobs.quality import report_quality
from firstlight.jobs.session import Progress, session, silent
from firstlight.reports.findings import Filed

# Invented people must never reach a study's database, key, folder or topic.
ISOLATED = (
    "database_url",
    "analyst_database_url",
    "master_key_file",
    "drop_folder",
    "kafka_topic",
    "ledger_file",
    "notify_urls",
    "on_call_urls",
    "deputy_urls",
    *RULES,
)

ACCOUNTS = {
    "reviewer": "works the cases",
    "coordinator": "keeps the register",
    "linden": "a participant",
    "guardian": "fern's, who has not yet given permission",
}


@dataclass(frozen=True)
class Person:
    id: str
    story: str
    scored: int
    flagged: Counter[str]


@dataclass(frozen=True)
class Demo:
    offered: int
    account: Account
    problems: tuple[Problem, ...]
    people: tuple[Person, ...]
    others: int
    reports: tuple[Filed, ...]
    cases: Caseload
    password: str


def demo_settings(settings: Settings, home: Path | None = None) -> Settings:
    """The same models and broker, with a new home and its embedded database."""
    if home and home.exists() and any(home.iterdir()):
        raise FirstlightError(f"the demo needs a new or empty folder, and {home} is not empty")
    home = home or Path(tempfile.mkdtemp(prefix="firstlight-demo-"))
    defaults = {"expected_sources": {}, "app_url": Settings.model_fields["app_url"].default}
    return settings.model_copy(
        update={"home": home.resolve(), **dict.fromkeys(ISOLATED), **defaults}
    )


def run_demo(settings: Settings, progress: Progress = silent) -> Demo:
    """Enrol, ingest, let one withdraw, run the night, and report. Takes `demo_settings`."""
    cohort, crowd = read_cohort(), make_crowd()
    everyone = cohort + [extra.member for extra in crowd]
    roster, posts = write_cohort(everyone, ensure_home(settings) / "cohort")
    results, today = roster.with_name("questionnaires.csv"), datetime.now(UTC).date()
    lines = (f"{extra.member.id},{today},{extra.phq9}\n" for extra in crowd)
    results.write_text("participant_id,taken_at,phq9\n" + "".join(lines), encoding="utf-8")
    with session(settings) as (_, keys):
        import_roster(settings, roster)
        taken = ingest(settings, posts, progress=progress)
        for member in cohort:
            if member.withdraws:
                withdraw(settings, member.id)
        night = run_nightly(settings, progress)
        import_outcomes(settings, results)
        out = settings.home / "reports"
        reports = tuple(
            make(settings, out) for make in (report_quality, report_drift, report_fairness)
        )
        totals, password = status(settings), _make_accounts(settings)
        sql = "select participant, post, condition, flagged from post_scores"
        with analysis.query(settings, sql) as (_, rows):
            scores = list(rows)

    people = []
    for member in cohort:
        own = [row[1:] for row in scores if row[0] == keys.participant(member.id)]
        flagged = Counter(condition for _, condition, is_flagged in own if is_flagged)
        people.append(Person(member.id, member.story, len({post for post, *_ in own}), flagged))
    return Demo(
        totals.offered,
        totals.account,
        # The demo has no reviewer on call, on purpose.
        tuple(each for each in taken.problems + night.problems if each.place != UNTOLD),
        tuple(people),
        len(crowd),
        reports,
        night.cases,
        password,
    )


def _make_accounts(settings: Settings) -> str:
    """They share one random password."""
    links = (
        users.add_staff(settings, "reviewer", "reviewer"),
        users.add_staff(settings, "coordinator", "coordinator"),
        users.invite(settings, ["linden"])[0].link,
        users.invite(settings, ["fern"], "guardian")[0].link,
    )
    password = secrets.token_hex(8)
    for name, link in zip(ACCOUNTS, links, strict=True):
        users.join(settings, link.rpartition("/")[2], name, password)
    return password
