"""A backstop for an overdose that is told plainly. A calm aside can make the screener miss one."""

import re
from dataclasses import replace

from firstlight.core.posts import PreparedPost
from firstlight.models.scorer import NoResult, Result, Scores
from firstlight.models.wording import sentences
from firstlight.processing.clinical import MEDICINE

VERSION = 1

_DRUG = rf"(?:\w+[ ])?(?:pills|tablets|meds|medication|painkillers|antidepressants|{MEDICINE})\b"
_TAKEN = re.compile(
    rf"""(?:^|\bi(?:'?ve|[ ]have)?[ ])(?:just[ ])?(?:took|taken|swallowed)[ ]
        (?: all[ ](?:of[ ])?(?:my|the)[ ]{_DRUG}
          | (?:the|a)[ ](?:whole|entire)[ ](?:bottle|packet)(?:[ ]of[ ](?:my[ ])?{_DRUG}|(?![ ]of))
          | everything[ ]in[ ](?:the|my)[ ](?:medicine[ ])?cabinet
        )""",
    re.IGNORECASE | re.VERBOSE,
)
_HARMLESS = re.compile(
    r"\b(?:on time|prescribed|with me|back to|out of|every day|for (?:today|the day)"
    r"|this (?:week|month)|(?:years?|months?) ago|last year|when i was)\b",
    re.IGNORECASE,
)


def with_backstop(post: PreparedPost, scores: Scores | NoResult) -> Scores | NoResult:
    if isinstance(scores, NoResult) or not isinstance(risk := scores.get("suicide_risk"), Result):
        return scores
    told = [s for s in sentences(post.all_words) if _TAKEN.search(s) and not _HARMLESS.search(s)]
    if not told or risk.lane == "urgent":
        return scores
    return {**scores, "suicide_risk": replace(risk, lane="urgent", evidence=(*told[:3],))}
