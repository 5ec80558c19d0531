"""The screener's targets, and what a label by the rubric (docs/rubric.md) says of each."""

import re

from firstlight.core.errors import FirstlightError
from firstlight.core.posts import CONDITIONS
from firstlight.models.scorer import Target, outputs

Labels = dict[str, float]  # by output, from 0 to 1; an output that is absent is unknown

_LETTERS = {
    "m": "low_mood",
    "i": "loss_of_interest",
    "s": "sleep_trouble",
    "f": "fatigue",
    "e": "eating",
    "w": "worthlessness",
    "c": "concentration",
    "l": "loneliness",
    "p": "panic",
    "d": "drugs_or_alcohol",
}
_LABEL = re.compile(rf"([0-5])([0-2])([0-2])([0-2])([0-2]) ?([tv{''.join(_LETTERS)}]*)")

LEVEL = Target(
    "suicide_level",
    "ordinal",
    ("none", "mention", "past", "passive", "active", "intent"),
    experimental=True,
)
SIGNS = Target("signs", "multilabel", (*_LETTERS.values(),), experimental=True)
SEVERITY = Target(
    "depression_severity", "ordinal", ("minimum", "mild", "moderate", "severe"), experimental=True
)
TARGETS = (
    *map(Target, CONDITIONS),
    LEVEL,
    SIGNS,
    Target("abuse", experimental=True),
    Target("ptsd", experimental=True),
    SEVERITY,
)
# Learned and never reported: they teach where "clear signs" begin.
_AUXILIARY = ("any self-harm", "any low mood", "any worry", "any strain", "distress")
HEADS = (*outputs(TARGETS), *_AUXILIARY)


def steps(target: Target, level: int) -> Labels:
    return {step: int(level > index) for index, step in enumerate(target.outputs)}


def parse(label: str) -> Labels:
    """From five digits and any letters, such as `30202 mis`."""
    if not (found := _LABEL.fullmatch(label)):
        raise FirstlightError(f"{label!r} is no label of the rubric")
    suicide, self_harm, depression, anxiety, stress = map(int, found.groups()[:5])
    answers = {
        "suicide_risk": suicide >= 3,
        "self_harm": self_harm == 2,
        "depression": depression == 2,
        "anxiety": anxiety == 2,
        "abuse": "v" in found[6],
        "ptsd": "t" in found[6],
        **{sign: letter in found[6] for letter, sign in zip(_LETTERS, SIGNS.outputs, strict=True)},
        **dict(zip(_AUXILIARY, (self_harm, depression, anxiety, stress, stress == 2), strict=True)),
    }
    labels: Labels = {name: int(bool(yes)) for name, yes in answers.items()}
    # Stress and severity are as Dreaddit's raters meant them. The rubric settles only plain cases.
    if stress != 1:
        labels["stress"] = stress // 2
    if depression != 1:
        labels |= {SEVERITY.outputs[0]: 1} if depression else steps(SEVERITY, 0)
    return labels | steps(LEVEL, suicide)


def level_of(labels: Labels) -> int:
    return round(sum(labels[step] for step in LEVEL.outputs))
