"""A reviewer's queue and cases."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response

from firstlight.app.access import Form, Reviewer, Visitor
from firstlight.app.pages import go, page
from firstlight.core.errors import FirstlightError
from firstlight.jobs import reviewing

router = APIRouter(prefix="/cases")
Case = Annotated[int, Path(ge=1, lt=2**62)]


def _case(request: Request, visitor: Visitor, case: int, **values: Any) -> Response:
    return page(
        request,
        "case",
        400 if "error" in values else 200,
        file=reviewing.read_case(visitor.settings, case),
        outcomes=reviewing.OUTCOMES,
        reasons=reviewing.REASONS,
        **{"identity": None, "note": ""} | values,
    )


@router.get("")
def queue(visitor: Reviewer, request: Request) -> Response:
    return page(request, "queue", cases=reviewing.queue(visitor.settings))


@router.get("/{case}")
def read(visitor: Reviewer, request: Request, case: Case) -> Response:
    return _case(request, visitor, case)


@router.post("/{case}/claim")
def claim(visitor: Reviewer, request: Request, case: Case, form: Form) -> Response:
    reviewing.claim(visitor.settings, case, form["holder"] or None)
    return go(request, f"/cases/{case}", "This case is yours.")


@router.post("/{case}/hand-back")
def hand_back(visitor: Reviewer, request: Request, case: Case, form: Form) -> Response:
    reviewing.hand_back(visitor.settings, case)
    return go(request, "/cases", f"Case {case} is back in the queue.")


@router.post("/{case}/reveal")
def reveal(visitor: Reviewer, request: Request, case: Case, form: Form) -> Response:
    identity = reviewing.reveal(visitor.settings, case, form["reason"])
    return _case(request, visitor, case, identity=identity)


@router.post("/{case}/close")
def close(visitor: Reviewer, request: Request, case: Case, form: Form) -> Response:
    seen, note = max(form.numbers("seen"), default=0), form["note"].replace("\r\n", "\n")
    try:
        reviewing.close(visitor.settings, case, form["outcome"], note, seen)
    except FirstlightError as error:
        return _case(request, visitor, case, error=str(error), note=note)
    return go(request, "/cases", f"Case {case} is closed.")
