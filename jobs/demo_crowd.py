"""The demo's other participants: weeks of short posts, groups and questionnaires."""

import random
import tomllib
from dataclasses import dataclass
from pathlib import Path

from firstlight.jobs.demo_files import CohortPost, Member

PEOPLE, WEEKS = 52, 8
_EXAM_WEEKS = 4  # the last ones, so that the drift report has something to find


@dataclass(frozen=True)
class Extra:
    member: Member
    phq9: int


def make_crowd() -> list[Extra]:
    lines = tomllib.loads((Path(__file__).parent / "cohort" / "crowd.toml").read_text("utf-8"))
    rng, crowd = random.Random(0), []
    for number in range(PEOPLE):
        is_low, posts = number % 4 < 2, []
        for week in range(WEEKS):
            exams = 0.7 if week < _EXAM_WEEKS else 0
            kind = rng.choices(["low", "exams", "ordinary"], [0.9 * is_low, exams, 1])[0]
            text = f"{rng.choice(lines[kind])} {rng.choice(lines['endings'])}".strip()
            posts.append(CohortPost(days_ago=7 * week + rng.randrange(7), text=text))
        member = Member(
            id=f"crowd-{number:02}",
            story="",
            age=(15, 17, 19)[number % 3],
            gender=("girl", "boy")[number % 2],
            scopes="text review training",
            posts=posts,
        )
        crowd.append(Extra(member, rng.randint(10, 22) if is_low else rng.randint(0, 9)))
    return crowd
