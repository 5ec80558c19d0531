from hypothesis import given, settings
from hypothesis import strategies as st

from firstlight.reports.fairness import Outcome, Person, gaps, report


def group(name, size, found=0.8, positives=0.5):
    sick = int(size * positives)
    outcomes = [Outcome(n < sick, n < sick * found, 0.5) for n in range(size)]
    return [Person({"gender": name}, float(each.flagged), each) for each in outcomes]


def verdicts(*groups):
    return {
        gap.measure: gap.verdict for gap in gaps([p for each in groups for p in each], "gender")
    }


def test_a_gap_is_found_ruled_out_or_left_open():
    assert verdicts(group("a", 400), group("b", 400, found=0.4))["sensitivity"] == "differs"
    assert verdicts(group("a", 900), group("b", 900))["sensitivity"] == "no gap over 10 points"
    assert verdicts(group("a", 30), group("b", 30))["sensitivity"] == "cannot tell"
    assert set(verdicts(group("a", 900)).values()) == {"cannot tell"}


def test_the_estimates_are_those_of_each_group():
    found = {gap.measure: gap.groups["a"] for gap in gaps(group("A ", 100, 0.6, 0.3), "gender")}
    assert {measure: (size, round(each.value, 2)) for measure, (size, each) in found.items()} == {
        "flag rate": (100, 0.18),
        "sensitivity": (30, 0.6),
        "false alarms": (70, 0),
        "calibration": (100, 0.2),
    }


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(1, 60), st.sampled_from([0.1, 0.5])), min_size=2, max_size=4))
def test_no_total_gives_away_fewer_than_eleven_people(shapes):
    people = [p for n, (size, sick) in enumerate(shapes) for p in group(str(n), size, 0.8, sick)]
    sick = sum(person.outcome.positive for person in people)
    totals = {"sensitivity": sick, "false alarms": len(people) - sick}
    for gap in gaps(people, "gender"):
        sizes = [size for size, _ in gap.groups.values()]
        rest = totals.get(gap.measure, len(people)) - sum(sizes)
        assert not sizes or (min(sizes) >= 11 and not 0 < rest < 11)


def test_a_hidden_group_is_not_named_and_rules_out_a_clean_verdict():
    people = group("girl", 900) + group("boy", 900) + group("unsure", 20) + group("rare", 3)
    made = report({"stress": people}, "", None, None)
    assert made.page.verdict.startswith("Cannot tell")
    assert not any(name in made.page.html + str(made.findings) for name in ("rare", "unsure"))
