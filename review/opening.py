"""Opens cases: at once for one grave post, and in the ordinary lane for evidence over time."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from uuid import UUID

from firstlight.core.database import Database
from firstlight.core.settings import Settings
from firstlight.review import evidence
from firstlight.review.evidence import Tally

# A second opinion on a post that is older than this is prompt at most, and so pages nobody.
SECOND_OPINION_DAYS = 3


def open_for_posts(
    database: Database, settings: Settings, participants: Collection[UUID] | None = None
) -> int:
    """The urgent and prompt lanes, whatever the quality gate says. Gives the number of cases."""
    days = settings.urgent_days
    if participants is None:
        participants = [row.participant for row in database.perhaps_in_a_lane(days=days)]
    if not participants:
        return 0
    with database.transaction():
        database.lock(name="cases")
        found = database.posts_in_a_lane(
            participants=list(participants), days=days, second_opinion_days=SECOND_OPINION_DAYS
        )
        database.lock_participants(participants=[row.participant for row in found])
        for row in found:
            strengths = dict.fromkeys(row.conditions, 0)
            _open(database, row.participant, row.model_version, strengths, row.urgent, row.prompt)
    return len(found)


def open_ordinary(database: Database) -> None:
    counts = database.count_evidence(
        days=evidence.DAYS,
        recent_days=evidence.RECENT_DAYS,
        fewest=evidence.FEWEST_FLAGGED,
        unknown=list(evidence.UNKNOWN_RATES),
    )
    people: dict[tuple[UUID, str], dict[str, float]] = defaultdict(dict)
    for row in counts:
        tallies = Tally(row.posts, row.flagged), Tally(row.recent_posts, row.recent_flagged)
        if evidence.opens_a_case(rates := (row.usual, row.sensitivity), *tallies):
            strength = evidence.strength(rates, *tallies)
            people[row.participant, row.model_version][row.condition] = strength
    for (participant, version), strengths in people.items():
        with database.transaction():
            database.lock(name="cases")
            database.lock_participants(participants=[participant])
            _open(database, participant, version, strengths)


def _open(
    database: Database,
    participant: UUID,
    model_version: str,
    strengths: Mapping[str, float],
    urgent: Sequence[int] = (),
    prompt: Sequence[int] = (),
) -> None:
    case = database.open_case(
        participant=participant,
        model_version=model_version,
        conditions=sorted(strengths),
        strength=max(strengths.values()),
    )
    if case is None:  # erased meanwhile
        return
    added = database.add_case_posts(
        case_id=case.id, days=evidence.DAYS, urgent=list(urgent), prompt=list(prompt)
    )
    if case.new and not added:  # withdrawn, or its case closed, since the posts were counted
        database.drop_case(case_id=case.id)
    elif urgent:
        database.make_urgent(case_id=case.id)
    elif prompt:
        database.make_prompt(case_id=case.id)
