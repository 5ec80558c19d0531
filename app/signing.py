"""Joining, signing in and out, and changing a password."""

from fastapi import APIRouter, HTTPException, Request, Response
from limits import parse

from firstlight.app.access import HOMES, Anyone, Form, Visitor, start_session
from firstlight.app.pages import go, page
from firstlight.core.errors import FirstlightError, NotFoundError
from firstlight.jobs import users

router = APIRouter()

# An address may fail more often than a name, since a whole school can share one.
FOR_A_NAME, FOR_AN_ADDRESS = parse("5 per 15 minutes"), parse("100 per 15 minutes")


def _attempt(request: Request, name: str) -> None:
    """Counted before the password is tried, so that guesses at one moment cannot slip past."""
    limiter = request.app.state.limiter
    if not (limiter.test(FOR_AN_ADDRESS, _address(request)) and limiter.hit(FOR_A_NAME, name)):
        raise HTTPException(
            429, "too many tries; wait a quarter of an hour", {"retry-after": "900"}
        )


def _settle(request: Request, name: str, succeeded: bool) -> None:
    if succeeded:
        request.app.state.limiter.clear(FOR_A_NAME, name)
    else:
        request.app.state.limiter.hit(FOR_AN_ADDRESS, _address(request))


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


def confirm_password(request: Request, visitor: Visitor, password: str) -> None:
    _attempt(request, name := f"user {visitor.user.id}")
    right = users.is_their_password(visitor.settings, request.session["secret"], password)
    _settle(request, name, right)
    if not right:
        raise HTTPException(403, "that is not your password, so nothing was changed")


@router.get("/")
def home(visitor: Anyone, request: Request) -> Response:
    return go(request, HOMES[visitor.user.role], request.session.get("notice", ""))


@router.get("/sign-in")
def sign_in_page(request: Request) -> Response:
    return page(request, "sign_in")


@router.post("/sign-in")
def sign_in(request: Request, form: Form) -> Response:
    _attempt(request, name := users.login_of(form["name"][:100]))
    secret = users.sign_in(request.app.state.settings, name, form["password"])
    _settle(request, name, secret is not None)
    if secret is None:
        return page(request, "sign_in", 401, error="that name and password do not go together")
    start_session(request, secret)
    return go(request, "/")


@router.post("/sign-out")
def sign_out(visitor: Anyone, request: Request, form: Form) -> Response:
    users.sign_out(visitor.settings, request.session["secret"])
    request.session.clear()
    return go(request, "/sign-in", "You are signed out.")


def _join_page(request: Request, invitation: str, error: str = "") -> Response:
    if not (invited := users.holder(request.app.state.settings, invitation, "invitation")):
        raise NotFoundError("this invitation has been used or has expired; ask for a new one")
    values = {"invited": invited, "shortest": users.SHORTEST_PASSWORD, "error": error}
    return page(request, "join", 400 if error else 200, **values)


@router.get("/join/{invitation}")
def join_page(request: Request, invitation: str) -> Response:
    return _join_page(request, invitation)


@router.post("/join/{invitation}")
def join(request: Request, invitation: str, form: Form) -> Response:
    try:
        secret = users.join(request.app.state.settings, invitation, form["name"], form["password"])
    except FirstlightError as error:
        return _join_page(request, invitation, str(error))
    start_session(request, secret)
    return go(request, "/", "Welcome. Your account is ready.")


@router.get("/account")
def account(visitor: Anyone, request: Request) -> Response:
    return page(request, "account", shortest=users.SHORTEST_PASSWORD)


@router.post("/account/password")
def change_password(visitor: Anyone, request: Request, form: Form) -> Response:
    confirm_password(request, visitor, form["password"])
    start_session(request, users.change_password(visitor.settings, visitor.user, form["new"]))
    return go(request, "/account", "Your password is changed, and other devices are signed out.")
