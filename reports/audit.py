"""The page for an ethics board: the rules, the flow of participants, and who did what."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from firstlight.consent.standing import Standing
from firstlight.reports import charts
from firstlight.reports.page import Page, Section, Table

_ACTIONS = {
    "grant": "consent given or corrected",
    "withdraw": "consent withdrawn",
    "stop": "collection stopped",
    "complete": "study completed",
    "read": "a post was read",
    "export": "data exported",
    "erase": "data erased",
    "policy": "rules changed",
    "replay": "ledger applied again",
    "retention": "retention applied",
    "link reddit": "Reddit account linked",
    "unlink reddit": "Reddit account unlinked",
    "identify": "pseudonym linked to its roster id",
    "snapshot": "snapshot taken",
    "release": "held run released",
    "calibrate": "model calibrated on questionnaires",
    "claim": "case claimed",
    "close": "case closed",
    "reveal": "identity revealed to a reviewer",
    "invite": "invited to the web app",
    "user": "staff account changed",
    "rotate key": "master key replaced",
}


@dataclass(frozen=True, repr=False)
class Audit:
    """With `one_person`, the standings and the log are only theirs."""

    rules: Mapping[str, object]
    standings: Sequence[Standing]
    erased: int
    log: Sequence[Any]
    on: date | None
    one_person: bool


def page(audit: Audit) -> Page:
    when = f"at the end of {audit.on} (UTC)" if audit.on else "now"
    actions = Counter(entry.action for entry in audit.log)
    flow = Counter(standing.status for standing in audit.standings)
    if audit.one_person:
        verdict = _one_person(audit, when)
    else:
        verdict = (
            f"{len(audit.standings)} participants on record {when}, {flow['active']} active. "
            f"In all: {audit.erased} erased, {actions['export']} exports, and {actions['read']} "
            "readings of a post."
        )
    counts = {"ever enrolled": len(audit.standings) + audit.erased, **dict(flow.most_common())}
    counts["erased"] = audit.erased
    people = [
        (
            _short(s.pseudonym),
            s.status,
            " ".join(s.scopes),
            s.posts_from and s.posts_from.date(),
            s.due,
        )
        for s in audit.standings
    ]
    log = [
        (
            f"{e.at:%F %T}",
            e.operator,
            _ACTIONS.get(e.action, e.action),
            _short(e.participant),
            _detail(e.detail),
        )
        for e in audit.log
    ]
    rules = [(name.replace("_", " "), value) for name, value in audit.rules.items()]
    chart = charts.bars(f"Participants {when}", counts, "people")
    sections = [
        Section("Rules in force", [Table(("rule", "value"), rules)]),
        *(
            []
            if audit.one_person
            else [
                Section(
                    "Participant flow", [chart, Table(("standing", "people"), [*counts.items()])]
                )
            ]
        ),
        Section(
            f"Consent {when}",
            [
                "By the dates on the forms as they are now on record, and by today's rules. People "
                "are named by the start of their pseudonym. The erased appear only in the log.",
                Table(("participant", "standing", "scopes", "covers posts from", "due"), people),
            ],
        ),
        Section("Log", [Table(("time (UTC)", "operator", "action", "participant", "detail"), log)]),
    ]
    return Page("Audit report", verdict, sections)


def _one_person(audit: Audit, when: str) -> str:
    if not audit.standings:
        fate = "Their data has been erased" if audit.erased else f"They had not consented {when}"
        return f"{fate}. The log shows all that is on record."
    standing = audit.standings[0]
    allowed = ", ".join(standing.scopes) or "nothing"
    return f"This participant {when}: {standing.status}. Allowed: {allowed}."


def _short(pseudonym: object) -> str:
    return str(pseudonym or "")[:8]


def _detail(detail: Mapping[str, Any]) -> str:
    return "; ".join(
        f"{name.replace('_', ' ')}: {' '.join(value) if isinstance(value, list) else value}"
        for name, value in detail.items()
    )
