"""Weighs a person's flagged posts against what anyone who posts that much would have.

Two kinds of people are compared: those who have the usual share of flagged posts, and those who
show a condition in about a third of theirs. Each share varies from person to person, as a beta
distribution. More posts make it plainer which kind someone is, and do not by themselves add weight.
"""

from dataclasses import dataclass
from math import lgamma, log

from numpy import logaddexp

DAYS, RECENT_DAYS = 180, 30
FEWEST_FLAGGED = 3
ENOUGH = log(19)  # even odds, where one person in twenty is affected

# The shares of ordinary posts that the shipped screener flags, on validation data.
_USUAL = {"stress": 0.2, "depression": 0.1}
_USUAL_OTHERWISE = 0.07
_AFFECTED_SHARE, _SENSITIVITY = 0.3, 0.85


@dataclass(frozen=True)
class Tally:
    posts: int
    flagged: int


def _log_likelihood(tally: Tally, mean: float, concentration: float) -> float:
    def log_beta(a: float, b: float) -> float:
        return lgamma(a) + lgamma(b) - lgamma(a + b)

    a, b = mean * concentration, (1 - mean) * concentration
    return log_beta(a + tally.flagged, b + tally.posts - tally.flagged) - log_beta(a, b)


def strength(condition: str, whole: Tally, recent: Tally) -> float:
    """The log Bayes factor. The last weeks also count alone, or a change would be diluted."""
    usual = _USUAL.get(condition, _USUAL_OTHERWISE)
    raised = usual + _AFFECTED_SHARE * (_SENSITIVITY - usual)
    factors = [
        _log_likelihood(tally, raised, 20) - _log_likelihood(tally, usual, 100)
        for tally in (whole, recent)
    ]
    return float(logaddexp(factors[0] + log(0.8), factors[1] + log(0.2)))


def opens_a_case(condition: str, whole: Tally, recent: Tally) -> bool:
    return whole.flagged >= FEWEST_FLAGGED and strength(condition, whole, recent) >= ENOUGH
