"""The drift and fairness reports."""

from collections import defaultdict
from dataclasses import asdict
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np

from firstlight.core.database import Database
from firstlight.core.errors import FirstlightError
from firstlight.core.posts import CONDITIONS
from firstlight.core.settings import Settings
from firstlight.jobs.outcomes import DAYS_BEFORE, FLAGGED_SHARE, current_version, paired
from firstlight.jobs.reviewing import CONFIRMING
from firstlight.jobs.session import session
from firstlight.reports import drift, fairness
from firstlight.reports.findings import Filed, Window, file_report

DRIFT_DAYS, FAIRNESS_DAYS = 28, 90


def window(days: int, since: date | None, until: date | None) -> Window:
    until = until or datetime.now(UTC).date()
    if since and since > until:
        raise FirstlightError(f"the window would end on {until}, before it begins on {since}")
    return Window(since or until - timedelta(days=days - 1), until)


def _version(database: Database, given: str | None) -> str:
    if given and given not in {row.id for row in database.model_versions()}:
        raise FirstlightError(
            f"there is no model version {given}; `firstlight model list` shows them"
        )
    return given or current_version(database)


def _posts(
    database: Database, version: str, days: Window, last_revision: int | None = None
) -> drift.Posts:
    rows = database.drift_posts(model_version=version, last_revision=last_revision, **asdict(days))
    # A post that only a model of media could score has none of the usual conditions.
    usual = {name for row in rows for name in row.scores}.intersection(CONDITIONS)
    rows = [row for row in rows if usual <= row.scores.keys()]
    conditions = sorted(set.intersection(*(set(row.scores) for row in rows))) if rows else []
    features = {}
    for name in conditions:
        features[f"{name} score"] = np.array([row.scores[name][0] for row in rows], float)
        features[f"{name} flags"] = np.array([row.scores[name][1] for row in rows], bool)
    features["length"] = np.array([row.length for row in rows], float)
    features["has media"] = np.array([row.has_media for row in rows], bool)
    for platform in sorted({row.platform for row in rows}):
        features[f"source {platform}"] = np.array([row.platform == platform for row in rows])
    return drift.Posts([row.participant for row in rows], features)


def report_drift(
    settings: Settings,
    out: Path,
    since: date | None = None,
    until: date | None = None,
    *,
    model_version: str | None = None,
    pin: Window | None = None,
) -> Filed:
    """The first report on a version pins its earliest posts as the reference, unless `pin` does."""
    current = window(DRIFT_DAYS, since, until)
    with session(settings) as (database, _):
        version = _version(database, model_version)
        if pin and not _posts(database, version, pin).enough:
            raise FirstlightError(
                f"a reference needs {drift.FEWEST_POSTS} scored posts by {drift.FEWEST_PEOPLE} "
                "people"
            )
        if not (pin or database.drift_reference(model_version=version)):
            pin = _earliest(database, version, before=current.since)
        if pin:
            database.pin_reference(model_version=version, **asdict(pin))
        pinned, reference = None, drift.Posts([], {})
        if row := database.drift_reference(model_version=version):
            pinned = Window(row.since, row.until)
            reference = _posts(database, version, pinned, row.last_revision)
            if pinned.since <= current.until and current.since <= pinned.until:
                # Posts on both sides would hide a change, so the window gives way.
                current = Window(pinned.until + timedelta(days=1), current.until)
        posts = _posts(database, version, current)
        for name in reference.features.keys() ^ posts.features.keys():
            if not name.startswith("source"):  # a target that only one side's posts all have
                for side in (reference, posts):
                    side.features.pop(name, None)
        found = drift.report(version, pinned, current, reference, posts)
        return file_report(database, found, out)


def _earliest(database: Database, version: str, before: date) -> Window | None:
    """Four weeks, or as many more as it takes to hold enough posts."""
    first, last = database.first_scored_day(model_version=version), before - timedelta(days=1)
    days = DRIFT_DAYS
    while first and first <= last:
        found = Window(first, min(first + timedelta(days=days - 1), last))
        if _posts(database, version, found).enough:
            return found
        first, days = (None if found.until == last else first), 2 * days
    return None


def report_fairness(
    settings: Settings,
    out: Path,
    since: date | None = None,
    until: date | None = None,
    *,
    model_version: str | None = None,
) -> Filed:
    days = window(FAIRNESS_DAYS, since, until)
    with session(settings) as (database, _):
        version = _version(database, model_version)
        outcomes = {
            (row.participant, row.condition): fairness.Outcome(
                row.positive, row.flag_rate >= FLAGGED_SHARE, row.probability
            )
            for row in paired(database, version, days)
        }
        judged = database.judged_cases(
            model_version=version, confirming=list(CONFIRMING), **asdict(days)
        )
        confirmed = {(person, condition): real for person, condition, real in judged}
        people = defaultdict(list)
        for row in database.people_scores(model_version=version, **asdict(days)):
            groups = row.groups | {"age band": fairness.age_band(row.age)}
            key = row.participant, row.condition
            people[row.condition].append(
                fairness.Person(groups, row.flag_rate, outcomes.get(key), confirmed.get(key))
            )
        about = (
            f"Posts of {days}, scored by model version {version}. Against a questionnaire, a "
            "person "
            f"counts as flagged if {FLAGGED_SHARE:.0%} of their posts in the {DAYS_BEFORE} days "
            "before it are."
        )
        return file_report(
            database, fairness.report(dict(sorted(people.items())), about, version, days), out
        )
