"""The quality gate, which decides whether a run's scores reach the analysts, and its report."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from firstlight.consent.keys import Keyring
from firstlight.core.database import Database
from firstlight.core.errors import FirstlightError, Problem
from firstlight.core.runs import Run
from firstlight.core.settings import Settings
from firstlight.jobs.accounts import account_of
from firstlight.jobs.session import session
from firstlight.reports import quality
from firstlight.reports.findings import Filed, Finding, Report, file_report
from firstlight.reports.page import Page, Section, Table


def pass_gate(database: Database, run: int) -> list[Finding]:
    """Check a run, and any that was cut short before it. Gives the findings for this one."""
    found = {}
    for (number,) in database.runs_to_check(run=run):
        found[number] = quality.check_run(database, number)
        failed = [each.measure for each in found[number] if each.verdict == "failed"]
        with database.transaction():
            gate = "held" if failed else "passed"
            if database.set_gate(run=number, gate=gate, was=["open", "passed"]) and failed:
                notes = Run(run)
                cause = (
                    f"its scores are held, since it is not so that: {'; '.join(failed)}. "
                    f"After a look, `firstlight release {number}` shows them to analysts"
                )
                notes.set_aside(Problem(f"the quality gate, run {number}", cause))
                notes.save(database)
    database.adopt_promoted()
    return found.get(run, [])


def check_night(settings: Settings, run: int) -> Filed:
    """The gate, the sources' silence, and the report on both."""
    with session(settings) as (database, keys):
        findings, sources, notes = pass_gate(database, run), _sources(settings, database), Run(run)
        for silent in (each for each in sources if each.verdict == "silent"):
            cause = f"no new post for {silent.value:.0f} days, and {silent.high:.0f} are expected"
            notes.set_aside(Problem(silent.subject, cause))
        notes.save(database)
        return file_report(
            database, _report(database, keys, run, findings + sources), settings.home / "reports"
        )


def report_quality(settings: Settings, out: Path, run: int | None = None) -> Filed:
    """Check a run again, by default the last night's. This neither holds nor releases it."""
    with session(settings) as (database, keys):
        if not (found := database.find_run(run=run)):
            raise FirstlightError(f"there is no run {run}" if run else "no night has run yet")
        findings = quality.check_run(database, found.id) + _sources(settings, database)
        return file_report(database, _report(database, keys, found.id, findings), out)


def release(settings: Settings, run: int) -> None:
    with session(settings) as (database, _):
        with database.transaction():
            if not database.set_gate(run=run, gate="released", was=["held"]):
                raise FirstlightError(
                    f"run {run} is not held; `firstlight status` lists those that are"
                )
            database.audit(action="release", participant=None, detail=json.dumps({"run": run}))
        database.adopt_promoted()


def _sources(settings: Settings, database: Database) -> list[Finding]:
    """Silence is expected once nobody's consent allows collecting."""
    if not database.anyone_collected_from():
        return []
    expected = {"any": database.deployment().donation_days, **settings.expected_sources}
    landed, now = dict(database.last_landings()), datetime.now(UTC)
    began = database.first_consent_recorded()
    return [
        Finding(
            f"source: {name}",
            "days since its last new post",
            "silent" if days > most else "passed",
            round(days, 1),
            high=most,
        )
        for name, most in expected.items()
        for days in [(now - (landed.get(name) or began)) / timedelta(days=1)]
    ]


def _report(database: Database, keys: Keyring, run: int, findings: list[Finding]) -> Report:
    from firstlight.reports import charts

    record, account = database.find_run(run=run), account_of(database, keys, run)
    failed, faults = account.states["failed"], [f for f in findings if f.verdict != "passed"]
    sentences = {
        "held": f"Run {run} is held: analysts do not see its scores until it is released.",
        "released": f"Run {run} failed its checks, and an operator has released it.",
        "passed": f"Run {run} passed the quality gate.",
    }
    verdict = [sentences.get(record.gate, f"Run {run} has not been through the quality gate.")]
    verdict += [f"{account.states['scored']:,} posts were scored, and {failed:,} failed."]
    verdict += [f"Too long silent: {f.subject}." for f in faults if f.verdict == "silent"]
    if account.problems:
        verdict += [
            f"`firstlight status --run {run}` lists the {len(account.problems)} things that were "
            "set aside."
        ]
    alarm = bool(faults or account.problems)
    counts = [(count.state, count.posts, count.reason) for count in account.counts]
    checks = [
        (f.subject, f.measure, "" if f.value is None else f"{f.value:g}", f.verdict)
        for f in findings
    ]
    sections = [
        Section(
            "What became of its posts",
            [
                charts.bars("Posts", account.states, "posts"),
                Table(("state", "posts", "reason"), counts),
            ],
        ),
        Section(
            "Checks",
            [Table(("on", "expectation", "rows against it, or its value", "verdict"), checks)],
        ),
    ]
    page = Page("Quality", " ".join(verdict), sections, "bad" if alarm else "good")
    return Report("quality", page, findings, alarm, run, record.model_version)
