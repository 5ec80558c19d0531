"""The commands for the web app: serving it, staff accounts, and invitations."""

import sys
from typing import Annotated, Literal
from urllib.parse import urlsplit

import typer

from firstlight.cli.output import load_settings, say, show_rows, warn

app = typer.Typer()
user_app = typer.Typer(
    help="Make, reset and revoke staff accounts and tokens.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
Name = Annotated[str, typer.Argument(help="The name that they sign in with.")]


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="Any other needs TLS in front.")] = "127.0.0.1",
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="By default 8000.")] = None,
) -> None:
    """Serve the web app and the API."""
    from firstlight.app.main import serve

    settings = load_settings()
    if settings.app_url.startswith("http:"):
        port = port or urlsplit(settings.app_url).port or 80
        settings = settings.model_copy(update={"app_url": f"http://127.0.0.1:{port}"})
    say(f"Starting at {settings.app_url}")
    serve(settings, host, port or 8000)


@app.command()
def invite(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Roster ids.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="All who are not yet invited.")] = False,
    guardian: Annotated[bool, typer.Option("--guardian", help="Invite their guardians.")] = False,
    again: Annotated[bool, typer.Option("--again", help="For a lost password.")] = False,
) -> None:
    """Print single-use links to the web app, as CSV."""
    from firstlight.jobs import users

    if bool(ids) == everyone:
        raise typer.BadParameter("give either some IDs or --all")
    role: users.Member = "guardian" if guardian else "participant"
    found = users.invite(load_settings(), ids or None, role, again=again)
    users.write_invitations(sys.stdout, found)
    warn(f"Give each link to its {role} alone. It works once, within 14 days.")


def _hand_over(secret: str) -> None:
    say(secret)
    if "/join/" in secret:
        warn("They choose their password at that address. It works once, within 14 days.")
    else:
        warn("That token is shown only now, and lasts a year.")


@user_app.command()
def add(
    name: Name,
    role: Annotated[
        Literal["reviewer", "coordinator", "api"], typer.Option(help="api is for a program.")
    ],
) -> None:
    """Make an account. Prints the link to choose a password at, or a program's token."""
    from firstlight.jobs.users import add_staff

    _hand_over(add_staff(load_settings(), name, role))


@user_app.command()
def reset(name: Name) -> None:
    """End their password or token, and print a new link or token."""
    from firstlight.jobs.users import reset_staff

    _hand_over(reset_staff(load_settings(), name))


@user_app.command()
def revoke(name: Name) -> None:
    """Shut them out at once. Their open cases go back to the queue."""
    from firstlight.jobs.users import revoke_staff

    revoke_staff(load_settings(), name)
    say(f"{name} is revoked.")


@user_app.command("list")
def list_() -> None:
    """Show the staff accounts and tokens."""
    from firstlight.jobs.users import list_staff

    rows = []
    for user in list_staff(load_settings()):
        state = "revoked" if user.revoked_at else "active" if user.joined else "invited"
        if user.token_expires_at:
            state = f"token until {user.token_expires_at:%F}"
        rows.append((user.name, user.role, state))
    show_rows(("name", "role", "state"), rows)
