"""The commands for one person's data, and for the master key."""

import json
from pathlib import Path
from typing import Annotated

import typer

from firstlight.cli.consent import ParticipantId
from firstlight.cli.output import Yes, finish, load_settings, say, show_table

app = typer.Typer(rich_markup_mode=None)


@app.command()
def export(
    participant_id: ParticipantId,
    out: Annotated[Path | None, typer.Option(help="A file to write. Default: print it.")] = None,
) -> None:
    """Give all of one person's data and scores, unsealed, as JSON."""
    from firstlight.jobs.personal_data import export

    data = export(load_settings(), participant_id)
    if out is None:
        print(json.dumps(data, indent=2))
        return
    out.write_text(json.dumps(data, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    say(f"Wrote {out}. It is not sealed: hand it over safely, and delete your copy.")


@app.command()
def erase(participant_id: ParticipantId, yes: Yes = False) -> None:
    """Destroy one person's key and data, check that nothing remains, and print a receipt."""
    from firstlight.jobs.personal_data import erase

    if not yes:
        typer.confirm(f"Erase all data of {participant_id!r}? This cannot be undone.", abort=True)
    receipt = erase(load_settings(), participant_id)
    say(f"Receipt {receipt.id}: the data of {participant_id} was erased on {receipt.erased_at:%F}.")
    show_table(("table", "rows removed"), receipt.removed.items())
    say("Their key is destroyed, so copies in Kafka cannot be read. Every table was checked after.")
    kept = " and ".join(f"{count} in {name}" for name, count in receipt.kept.items())
    say(f"Kept, under a pseudonym, as proof and so that nothing comes back: {kept}.")
    finish(receipt.left, run=None)


@app.command()
def rotate_key() -> None:
    """Replace the master key."""
    from firstlight.core.home import master_key_path
    from firstlight.jobs.retention import rotate_master_key

    settings = load_settings()
    retired = rotate_master_key(settings)
    say(f"{master_key_path(settings)} is new. Back it up, and give it to every worker.")
    say(f"The old key is {retired}. Only older backups need it: destroy it when they are gone.")
