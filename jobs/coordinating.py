"""The register as a coordinator needs it: who has joined, and whose consent or donation is due."""

from dataclasses import dataclass

from firstlight.consent.standing import Standing, standings
from firstlight.core.settings import Settings
from firstlight.jobs.session import session


@dataclass(frozen=True)
class Person:
    """`accounts` says, for the participant and the guardian, whether each is invited or joined."""

    standing: Standing
    due: tuple[str, ...]
    accounts: dict[str, str]


def people(settings: Settings) -> list[Person]:
    with session(settings) as (database, keys):
        overdue = {row.id: row.donated_at for row in database.overdue_donors()}
        states = {
            (row.participant, row.role): "joined" if row.joined else "invited" * row.invited
            for row in database.members()
        }
        found = []
        for each in standings(database, keys):
            due = [each.due, "a guardian's permission" * (each.status == "no guardian consent")]
            if each.pseudonym in overdue:
                last = overdue[each.pseudonym]
                due.append(f"a donation, last made on {last:%F}" if last else "a first donation")
            accounts = {r: states.get((each.pseudonym, r), "") for r in ("participant", "guardian")}
            found.append(Person(each, tuple(filter(None, due)), accounts))
    return found
