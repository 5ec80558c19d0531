"""Tells when a writer says outright that they mean to end their life.

The screener's probabilities crowd together near the top, so they alone would pass over some of the
plainest posts. The words count only where the screener is sure of the sentence, which a joke
seldom is.
"""

import re

from firstlight.models.scorer import Result

SURE_ENOUGH = 0.9
STATED = re.compile(
    r"\bi(?:'?m| am|'?ve| have)?(?: just| really| been| finally| seriously)? "
    r"(?:want(?:ing)? to|wanna"
    r"|going to|gonna|about to|ready to|will|plan(?:ning)? (?:to|on)|think(?:ing)? (?:about|of)"
    r"|decided to) (?:kill(?:ing)? myself|end(?:ing)? (?:my life|it all)|commit(?:ting)? suicide"
    r"|hang myself|overdose)|\bmy suicide note",
    re.IGNORECASE,
)


def is_stated(suicide_risk: Result) -> bool:
    sure = (suicide_risk.probability or 0) >= SURE_ENOUGH
    return sure and any(map(STATED.search, suicide_risk.evidence))
