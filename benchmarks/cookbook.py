"""Times the queries of docs/cookbook.md, as the analyst, on made-up scores."""

import argparse
import re
import tempfile
import time
from pathlib import Path

from workload import describe_machine

from firstlight.core.settings import Settings
from firstlight.jobs import analysis
from firstlight.jobs.session import session, tidy

COOKBOOK = Path(__file__).parents[1] / "docs" / "cookbook.md"
FILL = Path(__file__).with_name("made_up_scores.sql").read_text()


def queries(participant):
    """Each recipe's title and its query."""
    recipes = re.findall(
        r"^### (.+?)\n.*?```sql\n(.+?)```", COOKBOOK.read_text(), re.DOTALL | re.MULTILINE
    )
    return {title: sql.replace(":participant", f"'{participant}'") for title, sql in recipes}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scores", type=int, default=10_000_000)
    parser.add_argument("--people", type=int, default=10_000)
    parser.add_argument("--home", type=Path, help="keep the database here, and use it again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(
            home=options.home or folder, database_url=None, analyst_database_url=None
        )
        with session(settings) as (database, _):
            if not database.model_versions():
                database.execute(FILL.format(people=options.people, posts=options.scores // 4))
                started = time.perf_counter()
                tidy(database)
                print(
                    "Vacuuming and making all the totals took "
                    f"{time.perf_counter() - started:.0f} s."
                )
            with analysis.query(settings, "select participant from outcomes limit 1") as (_, rows):
                [(participant,)] = rows
            print(f"{describe_machine()}; {options.scores:,} scores of {options.people:,} people")
            for title, sql in queries(participant).items():
                started = time.perf_counter()
                with analysis.query(settings, sql) as (_, rows):
                    count = len(list(rows))
                print(f"{time.perf_counter() - started:6.2f} s {count:6} rows  {title}", flush=True)


if __name__ == "__main__":
    main()
