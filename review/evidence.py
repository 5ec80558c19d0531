"""Weighs a person's flagged posts against what anyone who posts that much would have.

Two kinds of people are compared: those who have the usual share of flagged posts, and those who
show a condition in about a third of theirs. Each share varies from person to person, as a beta
distribution. More posts make it plainer which kind someone is, and do not by themselves add weight.
"""

from dataclasses import dataclass
from math import inf, lgamma, log

from numpy import logaddexp

from firstlight.models.scorer import Rates

DAYS, RECENT_DAYS = 180, 30
FEWEST_FLAGGED = 3
ENOUGH = log(19)  # even odds, where one person in twenty is affected

UNKNOWN_RATES = (0.07, 0.85)  # for a model whose own were never measured
_AFFECTED_SHARE = 0.3


@dataclass(frozen=True)
class Tally:
    posts: int
    flagged: int


def _log_likelihood(tally: Tally, mean: float, concentration: float) -> float:
    def log_beta(a: float, b: float) -> float:
        return lgamma(a) + lgamma(b) - lgamma(a + b)

    a, b = mean * concentration, (1 - mean) * concentration
    return log_beta(a + tally.flagged, b + tally.posts - tally.flagged) - log_beta(a, b)


def strength(rates: Rates, whole: Tally, recent: Tally) -> float:
    """The log Bayes factor. The last weeks also count alone, or a change would be diluted."""
    usual, sensitivity = rates
    raised = usual + _AFFECTED_SHARE * (sensitivity - usual)
    factors = [
        _log_likelihood(tally, raised, 20) - _log_likelihood(tally, usual, 100)
        # The affected vary more, so a share far below the usual would otherwise speak for them.
        if tally.flagged >= usual * tally.posts
        else -inf
        for tally in (whole, recent)
    ]
    return float(logaddexp(factors[0] + log(0.8), factors[1] + log(0.2)))


def opens_a_case(rates: Rates, whole: Tally, recent: Tally) -> bool:
    return whole.flagged >= FEWEST_FLAGGED and strength(rates, whole, recent) >= ENOUGH
