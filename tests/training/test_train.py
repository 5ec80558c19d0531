import re

import pytest
from study import write_lines

from firstlight.core.posts import Content
from firstlight.core.settings import Settings
from firstlight.jobs.evaluation import evaluate
from firstlight.jobs.training import train_names, train_screener
from firstlight.models.scorer import NoResult, Result, Target
from firstlight.processing.profiles import build_pipeline
from firstlight.reports.metrics import assess
from firstlight.training import behaviours, corpus, rubric, written_posts
from firstlight.training.answers import answers


def test_a_trained_screener_learns_and_is_a_new_model_version(data, pipeline):
    train_screener(Settings(), data, data / "model", epochs=6)
    result = evaluate(Settings(), data, ["dreaddit", "rubric"], models=[str(data / "model")])

    assert result.figures[0].measures["f1"].value == 1
    assert result.trials[0].version != pipeline.version
    assert {path.name for path in (data / "model").iterdir()} == {
        "model.json",
        "weights.safetensors",
    }


def test_a_trained_name_tagger_is_used_by_the_pipeline(data):
    train_names(Settings(), data, data / "model", epochs=4)
    pipeline = build_pipeline(Settings(name_tagger=data / "model"))
    assert "Lopez" not in pipeline.prepare([Content("I saw Maya Lopez")])[0].text


def test_a_text_from_any_test_split_is_never_trained_on(data):
    write_lines(
        data / "text" / "other.jsonl", [{"split": "test", "text": "TRAIN 1\ncold rain all day!"}]
    )
    texts = [row.text for row in corpus.load(data, "train")["dreaddit"]]
    assert len(texts) == 15
    assert "train 1: cold rain all day" not in texts


def test_a_label_of_the_rubric_gives_each_output():
    labels = rubric.parse("41200 mv")
    assert {name for name, label in labels.items() if label and "any" not in name} == {
        *("suicide_risk", "depression", "abuse", "signs=low_mood", "depression_severity>=mild"),
        *rubric.LEVEL.outputs[:4],
    }
    assert "stress" not in rubric.parse("00001")


def test_measures_count_an_unscored_post_as_a_miss():
    yes, no = {"stress": Result(0.9, True)}, {"stress": Result(0.1, False)}
    scores = [yes, yes, no, NoResult("empty"), yes, no]
    found = assess(answers(Target("stress"), [1, 1, 1, 1, 0, 0], scores), 0.05)
    measured = [found[name].value for name in ("precision", "recall", "f1")]
    assert measured == pytest.approx([2 / 3, 1 / 2, 4 / 7])


def test_no_behaviour_check_comes_near_a_written_training_post():
    def runs(text):
        words = re.findall(r"\w+", text.lower().replace("'", ""))
        return {tuple(words[start : start + 6]) for start in range(max(len(words) - 5, 1))}

    trained = set().union(*(runs(row.text) for row in written_posts.load()))
    groups = behaviours.suite("test") + behaviours.suite("validation")
    checks = [text for group in groups for text in group["posts"]]
    assert [text for text in checks if runs(text) & trained] == []


def test_the_shipped_model_reaches_its_bar_on_dreaddit(public_data):
    found = evaluate(Settings(), public_data, ["dreaddit"]).figures[0]
    assert found.posts == 715
    assert found.measures["f1"].value >= 0.78
