import pytest
from study import write_lines

from firstlight.core.posts import Content
from firstlight.core.settings import Settings
from firstlight.jobs.evaluation import evaluate
from firstlight.jobs.training import train_names, train_screener
from firstlight.models.scorer import NoResult, Result
from firstlight.processing.profiles import build_pipeline
from firstlight.training import corpus
from firstlight.training.evaluation import TASKS, measure


def test_a_trained_screener_learns_and_is_a_new_model_version(data, pipeline):
    train_screener(Settings(), data, data / "model", epochs=2)
    [result] = evaluate(Settings(), data, ["dreaddit"], models=[str(data / "model")])

    assert result.measures[0].f1 == 1
    assert result.model_version != pipeline.version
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


def test_measures_count_an_unscored_post_as_a_miss():
    yes, no = Result(0.9, True), Result(0.1, False)
    found = measure(TASKS[0], [1, 1, 1, 1, 0, 0], [yes, yes, no, NoResult("empty"), yes, no])
    assert (found.precision, found.recall, found.f1) == pytest.approx((2 / 3, 1 / 2, 4 / 7))
    assert found.unscored == 1
    assert found.f1_interval[0] < found.f1 < found.f1_interval[1]


def test_the_shipped_model_reaches_its_bar_on_dreaddit(public_data):
    [found] = next(evaluate(Settings(), public_data, ["dreaddit"])).measures
    assert found.posts == 715
    assert found.f1 >= 0.78
