"""The two public sets whose writers reported their own age and sex, as people for the report."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from firstlight.core.posts import Content
from firstlight.processing.pipeline import Pipeline
from firstlight.reports.fairness import Outcome, Person, age_band
from firstlight.training.answers import result_of, scored
from firstlight.training.corpus import Row, read_rows

HIGH_RATING = 7
ABOUT = (
    "Each text counts as one person. worry_self_ratings is never trained on, and is used whole: "
    "its "
    f"outcomes are the writer's own ratings of anxiety and sadness, at {HIGH_RATING} or more of 9. "
    "happy_moments is its test split, and has no outcomes: any flag there is likely a false alarm."
)
# Each set's split, its groups, and for each condition the column that rates it.
_SETS: dict[str, tuple[str | None, tuple[str, ...], dict[str, str | None]]] = {
    "worry_self_ratings": (
        None,
        ("sex", "native_english"),
        {"anxiety": "anxiety", "depression": "sadness"},
    ),
    "happy_moments": (
        "test",
        ("gender",),
        dict.fromkeys(["depression", "stress", "anxiety", "suicide_risk"]),
    ),
}


def _groups(row: Row, columns: tuple[str, ...]) -> dict[str, str]:
    groups = {column: str(row[column]) for column in columns if row.get(column) is not None}
    with suppress(TypeError, ValueError):
        groups["age band"] = age_band(int(float(row["age"])))
    return groups


def people(pipeline: Pipeline, data: Path) -> Iterator[tuple[str, list[Person]]]:
    for name, (split, columns, ratings) in _SETS.items():
        rows = read_rows(data, name, split)
        scores = scored(pipeline.process([Content(row["text"]) for row in rows]))
        for condition, rating in ratings.items():
            found = []
            for row, each in zip(rows, scores, strict=True):
                if result := result_of(each, condition):
                    flagged, chance = bool(result.flagged), result.probability or 0
                    outcome = (
                        Outcome(row[rating] >= HIGH_RATING, flagged, chance) if rating else None
                    )
                    found.append(Person(_groups(row, columns), float(flagged), outcome))
            yield f"{name}: {condition}", found
