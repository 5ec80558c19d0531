"""The gpu profile, through the jobs, on a small quantized Mixtral and LLaVA."""

import json

import pytest
from study import LOW, outcomes, person, picture, post, write_lines

from firstlight.core.errors import FirstlightError
from firstlight.core.posts import CONDITIONS, Content
from firstlight.jobs.calibration import calibrate
from firstlight.jobs.explanations import explain
from firstlight.models.language import LanguageModel
from firstlight.processing.profiles import build_pipeline

RISKY = "I have decided to kill myself tonight. I can't go on living."


@pytest.fixture
def gpu(study, small_models):
    return study.using(**small_models)


def test_a_night_runs_through_mixtral_and_llava_and_says_it_is_uncalibrated(gpu):
    (gpu.folder / "a.png").write_bytes(picture("hello"))
    gpu.enrol()
    gpu.ingest(post(), post(media=["a.png"]), post(text="", media=["a.png", "a.png"]))
    result = gpu.command("run")

    assert result.returncode == 0, result.stderr
    assert gpu.account() == {("scored", ""): 3}
    [(version, scores)] = gpu.analyst("select model_version, count(*) from post_scores group by 1")
    assert (version.endswith("-uncalibrated"), scores) == (True, 15)
    [(manifest, calibrated)] = gpu.owner("select manifest, calibrated from model_versions")
    assert (
        manifest["scorer"]["own"]["quantization"]
        == manifest["captioner"]["quantization"]
        == "nf4, double"
    )
    assert not calibrated
    assert gpu.owner("select count(*) from explanations") == [(0,)]


def test_calibrating_every_condition_makes_a_calibrated_version(gpu):
    before = build_pipeline(gpu.settings)
    texts = [f"{word} {number}" for word in ("rain", "a sunny day", "why") for number in range(12)]
    logits = before.scorer.own.model.logits(before.prepare([Content(text) for text in texts]))
    ranks = logits.argsort(axis=0).argsort(axis=0)

    def labelled(*conditions):
        rows = [
            {"text": text, **{c: int(rank[CONDITIONS.index(c)] >= 24) for c in conditions}}
            for text, rank in zip(texts, ranks, strict=True)
        ]
        return write_lines(gpu.folder / "labels.jsonl", rows)

    assert calibrate(gpu.settings, labelled("stress", "anxiety")).uncalibrated == (
        "depression",
        "suicide_risk",
        "self_harm",
    )
    one = write_lines(gpu.folder / "one.jsonl", [{"id": 1, "text": "rain"}])
    assert json.loads(gpu.command("score", one).stdout)["calibrated"] is False
    assert (
        gpu.command(
            "model", "calibrate", labelled("depression", "suicide_risk", "self_harm")
        ).returncode
        == 0
    )

    after = build_pipeline(gpu.settings)
    assert after.scorer.calibrated
    assert "uncalibrated" not in after.version
    flagged = [s["stress"].flagged for s in after.screen(after.prepare(list(map(Content, texts))))]
    assert sum(flagged) == pytest.approx(12, abs=2)
    assert (
        build_pipeline(gpu.using(profile="cpu", language_model=None).settings).scorer.recalibrated
        == ()
    )


def test_until_it_is_calibrated_the_screeners_flags_fill_the_ordinary_lane(gpu):
    gpu.enrol(person(scopes="text review"), person("ben", scopes="text review"))
    gpu.ingest(*(each for _ in range(6) for each in (post(text=LOW), post("ben"))))
    gpu.run(build_pipeline(gpu.settings))
    [(lane, conditions)] = gpu.analyst("select lane, conditions from cases")
    assert (lane, "depression" in conditions) == ("ordinary", True)


def test_calibration_refuses_too_few_labels(gpu):
    rows = [{"text": "rain", "stress": number < 3} for number in range(30)]
    with pytest.raises(FirstlightError, match="there are 3 and 27"):
        calibrate(gpu.settings, write_lines(gpu.folder / "labels.jsonl", rows))


def test_doctor_says_what_will_not_fit_before_any_download(study, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("HF_HOME", str(study.folder / "hub"))
    result = study.using(profile="gpu").command("doctor")
    assert result.returncode == 1
    assert all(words in result.stdout for words in ("32.5 GB", "Mistral-7B"))
    assert not list(study.folder.glob("hub/**/models--*"))


def posts_by_flag(study):
    return dict(study.analyst("select bool_or(flagged), post from post_scores group by post"))


def test_an_explanation_is_for_a_flagged_post_and_is_stored_sealed(study, gpu, monkeypatch):
    study.enrol(person(scopes="text review"))
    study.ingest(post(text=RISKY), post())
    assert outcomes(study.run()) == {("scored", ""): 2}
    posts = posts_by_flag(study)
    with pytest.raises(FirstlightError, match="needs a language model"):
        explain(study.settings, posts[True])
    with pytest.raises(FirstlightError, match="no flagged post"):
        explain(gpu.settings, posts[False])

    first = explain(gpu.settings, posts[True])
    assert "suicide_risk" in first.conditions
    [(sealed,)] = study.owner("select sealed from explanations")
    assert first.text and first.text.encode()[:12] not in bytes(sealed)
    monkeypatch.delattr(LanguageModel, "explain")
    assert explain(gpu.settings, posts[True]) == first
    assert "Model-written" in gpu.command("explain", posts[True]).stdout

    study.withdraw(scopes=["review"])
    with pytest.raises(FirstlightError, match="needs `review`"):
        explain(gpu.settings, posts[True])


def test_no_explanation_is_kept_after_a_withdrawal_that_comes_meanwhile(study, gpu, monkeypatch):
    study.enrol(person(scopes="text review"))
    study.ingest(post(text=RISKY))
    study.run()
    monkeypatch.setattr(LanguageModel, "explain", lambda *_: study.withdraw() and "words")
    with pytest.raises(FirstlightError, match="no flagged post"):
        explain(gpu.settings, posts_by_flag(study)[True])
    assert study.owner("select count(*) from explanations") == [(0,)]
