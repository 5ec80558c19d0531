"""A coordinator's pages: the register, rosters and invitations. They show no post or score."""

import io

from fastapi import APIRouter, Request, Response

from firstlight.app.access import Coordinator, Form
from firstlight.app.pages import download, on_disk, page
from firstlight.core.errors import FirstlightError
from firstlight.core.layout import PLAIN, Layout
from firstlight.jobs import consent, coordinating, users

router = APIRouter(prefix="/people")


@router.get("")
def people(visitor: Coordinator, request: Request, due: bool = False) -> Response:
    everyone = coordinating.people(visitor.settings)
    return page(request, "people", everyone=everyone, only_due=due)


@router.post("/roster")
def import_roster(visitor: Coordinator, request: Request, form: Form) -> Response:
    layout, dry_run = PLAIN, form["then"] != "import"
    if mapping := form.files("mapping"):
        with on_disk(mapping) as paths:
            layout = Layout.read(paths[0])
    with on_disk(form.files("roster")) as paths:
        result = consent.import_roster(visitor.settings, paths[0], layout, dry_run=dry_run)
    return page(request, "roster", result=result, dry_run=dry_run)


@router.post("/invitations")
def invite(visitor: Coordinator, form: Form) -> Response:
    role: users.Member = "guardian" if form["role"] == "guardian" else "participant"
    chosen = [line for line in form["ids"].splitlines() if line.strip()] or None
    invitations = users.invite(visitor.settings, chosen, role)
    if not invitations:
        raise FirstlightError(f"every {role} has an account or an invitation already")
    table = io.StringIO()
    users.write_invitations(table, invitations)
    return download(f"\ufeff{table.getvalue()}", f"{role}-invitations.csv", "text/csv")
