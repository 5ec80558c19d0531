"""What a participant or a guardian sees of themselves, and changes."""

from collections.abc import Collection
from dataclasses import dataclass

from firstlight.consent import choices
from firstlight.consent.choices import Choices, Chooser
from firstlight.consent.ledger import Ledger
from firstlight.consent.standing import Standing, standings
from firstlight.core.runs import Run
from firstlight.core.settings import Settings
from firstlight.jobs.session import enrolled, session
from firstlight.review.trend import Trend, trend_of


@dataclass(frozen=True, repr=False)
class Consent:
    name: str
    standing: Standing
    choices: Choices
    grace_days: int


@dataclass(frozen=True, repr=False)
class Overview:
    standing: Standing
    trend: Trend
    at_risk: bool
    reddit: str | None
    previews: int


def consent_of(settings: Settings, participant_id: str, by: Chooser) -> Consent:
    with session(settings) as (database, keys):
        person = enrolled(database, keys, participant_id)
        [row] = database.participant_keys(participants=[person], key_ids=[])
        [standing] = standings(database, keys, person)
        chosen, grace = choices.choices_of(database, person, by), database.deployment().grace_days
        return Consent(keys.identity(row).name or participant_id, standing, chosen, grace)


def choose_scopes(
    settings: Settings,
    participant_id: str,
    by: Chooser,
    scopes: Collection[str],
    seen: int | None = None,
) -> None:
    """`seen` is the `newest` of the choices that were shown to them."""
    with session(settings) as (database, keys):
        person, run = enrolled(database, keys, participant_id), Run.start(database, "consent")
        choices.choose(
            Ledger.open(settings, database, keys.deployment), run, person, by, scopes, seen
        )
        database.finish_run(run=run.id)


def overview(settings: Settings, participant_id: str) -> Overview:
    with session(settings) as (database, keys):
        person = enrolled(database, keys, participant_id)
        return Overview(
            standings(database, keys, person)[0],
            trend_of(database, person, for_review=False),
            database.recently_at_risk(participant=person, days=settings.urgent_days),
            database.reddit_state(participant=person),
            database.count_previews(participant=person),
        )
