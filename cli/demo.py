"""Tells the story of the demo's night."""

import shlex
import shutil
import sys
from pathlib import Path

from firstlight.cli.output import progress_bars, say, show_account, show_table
from firstlight.core.posts import CONDITIONS
from firstlight.core.settings import Settings
from firstlight.jobs.demo import ACCOUNTS, ISOLATED, demo_settings, run_demo


def show_demo(configured: Settings, home: Path | None) -> None:
    settings = demo_settings(configured, home)
    say("Screening an invented cohort. Its people and posts are model-written, its images drawn.")
    say(f"Home: {settings.home}")
    say("A first run downloads two base models, about 650 MB.\n")
    with progress_bars() as progress:
        demo = run_demo(settings, progress)

    say()
    rows = [
        (person.id, person.story, person.scored, *(person.flagged[c] for c in CONDITIONS))
        for person in demo.people
    ]
    columns = ("who", "story", "scored", *(c.replace("_", " ") for c in CONDITIONS))
    show_table(columns, rows, "Posts scored, and posts flagged for each condition")
    say(f"Beside them, {demo.others} others have posted for eight weeks, to fill the reports.\n")
    show_account(demo.account, f"What became of the {demo.offered} posts offered")
    for problem in demo.problems:
        say(f"Set aside, as planned: {problem}")
    cases = demo.cases
    say(f"Cases for a reviewer: {cases.waiting}, {cases.urgent} urgent and {cases.prompt} prompt.")
    for report in demo.reports:
        say(f"\n{report.kind.title()}: {report.verdict}\n  {report.path}")

    program = "firstlight" if shutil.which("firstlight") else shlex.quote(sys.argv[0])
    say("\nNext, try:")
    say(f"  export FIRSTLIGHT_HOME={shlex.quote(str(settings.home))}")
    if in_the_way := [
        f"FIRSTLIGHT_{name.upper()}" for name in ISOLATED if getattr(configured, name)
    ]:
        say(f"  unset {' '.join(in_the_way)}")
    say(f"  {program} status")
    say(f"  {program} consent list")
    say(f'  {program} sql "select * from post_scores where flagged order by probability desc"')
    say(f"  {program} consent withdraw {demo.people[0].id}")
    say(f"  {program} serve")
    say(f"\nThen sign in at {settings.app_url} with the password {demo.password}, as:")
    for name, who in ACCOUNTS.items():
        say(f"  {name:<12} {who}")
