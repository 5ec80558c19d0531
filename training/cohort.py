"""How well the ordinary lane finds people, in a cohort that is drawn from real scored posts."""

from collections.abc import Sequence

import numpy as np

from firstlight.core.posts import CONDITIONS
from firstlight.models.scorer import BaseRates
from firstlight.reports.metrics import Estimate, share
from firstlight.review import evidence
from firstlight.review.evidence import Tally
from firstlight.training.answers import Scored, flagged

PEOPLE, AFFECTED, POSITIVE_SHARE, POSTS = 4000, 0.05, 0.3, (10, 200)


def simulate(
    condition: str, labels: Sequence[int | None], scores: Sequence[Scored], rates: BaseRates
) -> dict[str, Estimate]:
    """Each person's posts are drawn at random, and spread over the days that a case looks back."""
    flags = np.array([[flagged(each, name) for name in CONDITIONS] for each in scores])
    pools = [flags[[label == side for label in labels]] for side in (0, 1)]
    rng, own = np.random.default_rng(0), CONDITIONS.index(condition)
    affected = np.arange(PEOPLE) < AFFECTED * PEOPLE
    sizes = rng.integers(*POSTS, PEOPLE, endpoint=True)
    cases, any_post = np.zeros((PEOPLE, len(CONDITIONS)), bool), np.zeros(PEOPLE, bool)
    for person, size in enumerate(sizes):
        positive = rng.binomial(size, POSITIVE_SHARE * affected[person])
        posts = np.vstack([rng.choice(pools[0], size - positive), rng.choice(pools[1], positive)])
        recent = posts[rng.random(size) < evidence.RECENT_DAYS / evidence.DAYS]
        any_post[person] = posts[:, own].any()
        for column, name in enumerate(CONDITIONS):
            tallies = (Tally(len(each), int(each[:, column].sum())) for each in (posts, recent))
            usual = rates.get(name, evidence.UNKNOWN_RATES)
            cases[person, column] = evidence.opens_a_case(usual, *tallies)

    heavy = sizes > np.mean(POSTS)
    shares = {
        "affected people with a case": cases[affected, own],
        "cases that are true": affected[cases[:, own]],
        "cases for any condition that are true": affected[cases.any(axis=1)],
        "false cases, lighter posters": cases[~affected & ~heavy, own],
        "false cases, heavier posters": cases[~affected & heavy, own],
        "affected people with any flagged post": any_post[affected],
        "people with any flagged post who are affected": affected[any_post],
    }
    return {name: share(each.sum(), len(each)) for name, each in shares.items() if len(each)}
