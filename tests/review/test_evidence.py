import numpy as np
import pytest

from firstlight.review.evidence import Tally, opens_a_case, strength

NONE = Tally(0, 0)
RATES = (0.1, 0.85)


def case_rate(posts, flag_rate):
    flagged = np.random.default_rng(0).binomial(posts, flag_rate, 2000)
    return np.mean([opens_a_case(RATES, Tally(posts, int(n)), NONE) for n in flagged])


@pytest.mark.parametrize("posts", [10, 50, 200, 5000])
def test_posting_a_lot_does_not_open_cases(posts):
    assert case_rate(posts, 0.08) < 0.02


def test_a_third_of_posts_flagged_opens_one():
    assert case_rate(50, 0.35) > 0.85


def test_far_fewer_flags_than_usual_open_none():
    assert not opens_a_case((0.35, 0.9), Tally(200, 3), NONE)


def test_two_flags_are_never_enough():
    assert not opens_a_case(RATES, Tally(2, 2), Tally(2, 2))


def test_a_recent_change_is_not_drowned_by_calm_months():
    assert not opens_a_case(RATES, Tally(300, 20), NONE)
    assert opens_a_case(RATES, Tally(300, 20), Tally(30, 15))


def test_each_further_flag_adds_weight():
    weights = [strength(RATES, Tally(40, n), NONE) for n in range(8, 41)]
    assert weights == sorted(set(weights))
