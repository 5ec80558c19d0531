import numpy as np
import pytest

from firstlight.reports.drift import Posts, compare


def posts(seed, size, people, quirk=0.0, shifted=0.0):
    """`quirk` is how much people differ, and `shifted` the share of posts from elsewhere."""
    rng = np.random.default_rng(seed)
    authors = rng.integers(people, size=size)
    score = rng.normal(size=size) + quirk * rng.normal(size=people)[authors]
    score += 3 * (rng.random(size) < shifted)
    return Posts([(seed, a) for a in authors], {"score": score, "flags": score > 2})


def alarms(size, people, quirk=0.0, shifted=0.0):
    pairs = (
        (posts(n, size, people, quirk), posts(n + 99, size, people, quirk, shifted))
        for n in range(20)
    )
    return sum(any(shift.drifted for shift in compare(*pair)) for pair in pairs)


@pytest.mark.parametrize(("size", "people", "quirk"), [(200, 20, 1), (5000, 12, 3)])
def test_people_who_merely_differ_are_no_drift(size, people, quirk):
    assert alarms(size, people, quirk) <= 1


def test_a_fifth_from_elsewhere_is_drift_and_a_sure_but_tiny_change_is_not():
    assert alarms(2000, 200, shifted=0.2) == 20
    [score, _] = compare(posts(0, 100_000, 500), posts(1, 100_000, 500, shifted=0.01))
    assert score.least > 0
    assert not score.drifted


def test_a_source_that_only_one_side_has_counts():
    new = posts(1, 500, 50)
    new.features["source x"] = np.arange(500) < 100
    assert [s.feature for s in compare(posts(0, 500, 50), new) if s.drifted] == ["source x"]
