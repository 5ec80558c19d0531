import json

import pytest
from study import write_lines

from firstlight.core.posts import Content
from firstlight.core.settings import Settings
from firstlight.jobs.evaluation import evaluate
from firstlight.jobs.training import train
from firstlight.models.scorer import NoResult, Result
from firstlight.processing.profiles import build_pipeline
from firstlight.training import corpus
from firstlight.training.evaluation import TASKS, measure


@pytest.fixture
def data(tmp_path):
    """Every set in miniature: rain is the positive class, and sunshine the negative."""
    rows = [
        {
            "split": split,
            "text": f"{split} {number}: {'cold rain all day' if bad else 'warm sunshine [NAME]'}",
            **dict.fromkeys(["stress", "depression", "suicide_risk", "is_stressor"], bad),
            "community": "anxiety" if bad else "adhd",
            "depression_level": "severe" if bad else "not depression",
            "emotions": ["fear" if bad else "joy"],
            "severity": 6,
        }
        for split, count in {"train": 16, "validation": 4, "test": 6}.items()
        for number in range(count)
        for bad in [number % 2]
    ]
    for name in corpus.SOURCES:
        one_class = {"anxiety_communities": 1, "everyday_posts": 0, "happy_moments": 0}.get(name)
        kept = [row for row in rows if one_class in (None, row["stress"])]
        write_lines(tmp_path / "text" / f"{name}.jsonl", kept)
    (tmp_path / "names").mkdir()
    for name in ("wnut17.train", "wnut17.validation", "btc.train"):
        sentence = "I\tO\nsaw\tO\nMaya\tB-PER\nLopez\tI-PER\nand\tO\n@\tB-PER\nkai\tB-PER\n\n"
        (tmp_path / "names" / f"{name}.conll").write_text(sentence * 120)
    (tmp_path / "names" / "presidio_synthetic.json").write_text(json.dumps([]))
    return tmp_path


def test_a_trained_screener_learns_and_is_a_new_model_version(data, pipeline):
    train(Settings(), "screener", data, data / "model", epochs=2)
    result = evaluate(Settings(screener=data / "model"), data, ["dreaddit"])

    assert result.measures[0].f1 == 1
    assert result.model_version != pipeline.version
    assert {path.name for path in (data / "model").iterdir()} == {
        "model.json",
        "weights.safetensors",
    }


def test_a_trained_name_tagger_is_used_by_the_pipeline(data):
    train(Settings(), "names", data, data / "model", epochs=4)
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
    [found] = evaluate(Settings(), public_data, ["dreaddit"]).measures
    assert found.posts == 715
    assert found.f1 >= 0.78
