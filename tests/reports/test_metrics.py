import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binomtest
from sklearn import metrics as reference

from firstlight.reports.metrics import YES_OR_NO, Answers, assess, compare, share


def made_up(classes=2, posts=400, skill=1.5, seed=0, copies=1):
    truth = np.random.default_rng(7).integers(classes, size=posts)
    noise = np.random.default_rng(seed).normal(size=(posts, classes))
    chances = softmax(skill * (noise + skill * np.eye(classes)[truth]), axis=1).round(2)
    columns = truth, chances.argmax(axis=1), chances, np.ones(posts, bool), np.arange(posts)
    labels = YES_OR_NO if classes == 2 else tuple("abcdef"[:classes])
    return Answers(labels, *(np.repeat(column, copies, axis=0) for column in columns))


@pytest.mark.parametrize("classes", [2, 6])
def test_measures_agree_with_scikit_learn(classes):
    answers = made_up(classes)
    truth, chosen = answers.truth, answers.chosen
    average = "binary" if classes == 2 else "macro"
    areas = [reference.roc_auc_score(truth == c, answers.chances[:, c]) for c in range(classes)]
    expected = {
        "accuracy": reference.accuracy_score(truth, chosen),
        "precision": reference.precision_score(truth, chosen, average=average),
        "recall": reference.recall_score(truth, chosen, average=average),
        "f1": reference.f1_score(truth, chosen, average=average),
        "macro_f1": reference.f1_score(truth, chosen, average="macro"),
        "kappa": reference.cohen_kappa_score(truth, chosen),
        "auc": areas[1] if classes == 2 else np.mean(areas),
    }
    found = assess(answers, 0.05)
    assert {name: found[name].value for name in expected} == pytest.approx(expected)
    assert all(found[name].low < value < found[name].high for name, value in expected.items())


def test_more_posts_by_the_same_authors_do_not_narrow_an_interval():
    once, repeated = (assess(made_up(copies=copies), 0.05)["f1"] for copies in (1, 10))
    assert repeated == once


def test_the_share_of_true_flags_follows_the_prevalence():
    truth = np.repeat([1, 0], 100)
    chosen = np.repeat([1, 0, 0, 1], [93, 7, 87, 13])
    answers = Answers(YES_OR_NO, truth, chosen, np.eye(2)[chosen], truth >= 0, np.arange(200))
    assert assess(answers, 0.05)["true_flags"].value == pytest.approx(0.2735, abs=1e-4)


def test_calibration_error_is_near_zero_only_for_true_probabilities():
    honest = made_up(posts=2000)  # its softmax is the exact posterior
    skewed = Answers(**{**vars(honest), "chances": honest.chances**3})
    assert abs(assess(honest, 0.05)["excess_ece"].value) < 0.015
    assert assess(skewed, 0.05)["excess_ece"].value > 0.05


def test_the_paired_test_is_mcnemars_for_one_post_each_and_ignores_repeats():
    first, second = made_up(skill=1.5), made_up(skill=1.2, seed=1)
    right = [each.truth == each.chosen for each in (first, second)]
    exact = binomtest(int(sum(right[0] & ~right[1])), int(sum(right[0] != right[1]))).pvalue
    found = compare(first, second)
    assert found.p == pytest.approx(exact, abs=0.01)
    assert found.cohens_h > 0 < found.f1_gain.value
    assert compare(made_up(copies=5), made_up(skill=1.2, seed=1, copies=5)).p == found.p


def test_no_event_in_a_small_sample_does_not_rule_events_out():
    assert share(0, 20).high > 0.1


def test_a_small_sample_without_a_false_alarm_does_not_promise_true_flags():
    truth = np.repeat([1, 0], 20)
    found = assess(
        Answers(YES_OR_NO, truth, truth, np.eye(2)[truth], truth >= 0, np.arange(40)), 0.05
    )
    assert found["true_flags"].low < 0.3
    assert found["f1"].low < 0.95
