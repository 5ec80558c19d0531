"""The `reddit` commands."""

from typing import Annotated

import typer

from firstlight.cli.consent import ParticipantId
from firstlight.cli.output import load_settings, say, show_rows, warn

app = typer.Typer(
    help="Link participants' own Reddit accounts.", no_args_is_help=True, rich_markup_mode=None
)


@app.command()
def link(participant_id: ParticipantId) -> None:
    """Print the address at which this participant can allow access to their account."""
    from firstlight.jobs.reddit import INVITATION_DAYS, invite

    say(invite(load_settings(), participant_id))
    warn(f"Give it to {participant_id} alone. It works once, within {INVITATION_DAYS} days.")
    warn("Then pass the address that Reddit sends them to, to `firstlight reddit finish`.")


@app.command()
def finish(address: Annotated[str, typer.Argument(help="With its code and state.")]) -> None:
    """Complete a link, from the address that Reddit sent the participant to."""
    from firstlight.jobs.reddit import finish_link

    say(f"The account of {finish_link(load_settings(), address)} is linked.")


@app.command()
def unlink(participant_id: ParticipantId) -> None:
    """Stop collecting from their account, and destroy its token."""
    from firstlight.jobs.reddit import unlink

    unlink(load_settings(), participant_id)
    say(f"The account of {participant_id} is unlinked. Posts already collected stay.")


@app.command("list")
def list_() -> None:
    """Show each linked account's state, and when it was last read."""
    from firstlight.jobs.reddit import list_links

    rows = [
        (each.participant_id, each.state, each.read_until and f"{each.read_until:%F %R}")
        for each in list_links(load_settings())
    ]
    show_rows(("participant_id", "state", "read_until"), rows)
