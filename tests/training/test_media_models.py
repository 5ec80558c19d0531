import json

import numpy as np
import pytest
import torch
from PIL import Image, ImageEnhance
from recordings import spoken
from skimage import data
from study import LOW, person, picture, post

from firstlight.core.errors import BadInputError
from firstlight.core.posts import MediaPart, PreparedPost
from firstlight.jobs import media_models, nightly
from firstlight.jobs.personal_data import export
from firstlight.models.scorer import Target
from firstlight.processing.memes import is_figurative
from firstlight.processing.profiles import build_pipeline
from firstlight.training import fusion
from firstlight.training.face_data import read_faces
from firstlight.training.labelled import Columns
from firstlight.training.media_checks import word_errors
from firstlight.training.media_sets import read_set


def figure(findings, question, model):
    [found] = (
        f
        for f in findings.evaluation.figures
        if (f.question, f.model) == (question, model) and "f1" not in f.measures
    )
    return next(iter(found.measures.values())).value


def test_every_fusion_beats_each_input_where_the_answer_needs_both():
    torch.manual_seed(0)
    inputs = {name: torch.randn(500, 2, 32) for name in ("a", "b")}
    total = (inputs["a"] + inputs["b"]).sum(dim=(1, 2))
    rows = fusion.Data(inputs, torch.stack([(total > 0).float(), 10 + total], 1), torch.arange(500))
    train, held, test = (rows.rows(np.arange(*span)) for span in ((300,), (300, 400), (400, 500)))
    targets = (Target("sign"), Target("size", "value"))
    right, error = {}, {}
    for name, model in fusion.fit_all(
        targets, train, held, fusion_heads := ("svm", "mlp", "cnn-bilstm"), retrieve=False
    ).items():
        answers = torch.tensor(
            [[each["sign"].flagged, each["size"].value] for each in model.score(test)]
        )
        right[name], error[name] = (
            (answers == test.labels)[:, 0].float().mean(),
            (answers - test.labels)[:, 1].abs().mean(),
        )
    for head in fusion_heads:
        alone = [f"{head}, {name} alone" for name in inputs]
        for name in (f"{head}, {level} fusion" for level in fusion.LEVELS):
            assert right[name] > max(right[each] for each in alone), name
            assert error[name] < min(error[each] for each in alone), name


def test_a_training_example_never_retrieves_its_own_label():
    torch.manual_seed(0)
    noise = fusion.Data(
        {"a": torch.randn(200, 1, 64)}, (torch.rand(200, 1) > 0.5).float(), torch.arange(200)
    )
    train, held = noise.rows(np.arange(150)), noise.rows(np.arange(150, 200))
    model = fusion.fit_all((Target("coin"),), train, held, ["svm"], retrieve=True)[
        "svm, neighbours alone"
    ]
    assert model.networks[0].output.weight.abs().max() < 0.1


@pytest.mark.parametrize(
    ("reading", "kept"),
    [
        ("A dog sits in a burning room with a cup.", False),
        ("It means this is fine.", False),
        ("The fire stands for problems that someone pretends not to see.", True),
        ("The person feels hopeless about their week.", True),
    ],
)
def test_a_reading_that_only_describes_is_dropped(reading, kept):
    assert is_figurative(reading, "This is fine") == kept


def test_a_meme_model_learns_from_restores_layout_and_scores_in_the_night(study, small_models):
    # The small captioner's readings are noise, which the fusion has to live with.
    study = study.using(captioner=small_models["captioner"])
    folder, words = study.folder / "restore", ("no sleep again", "no food today")
    (folder / "images").mkdir(parents=True)
    for split, count in (("train", 10), ("val", 4), ("test", 4)):
        entries = [
            {
                "sample_id": f"{split}-{n}",
                "meme_depressive_categories": [("Sleeping Disorder", "Eating Disorder")[n % 2]],
            }
            for n in range(count)
        ]
        (folder / f"{split}.json").write_text(
            json.dumps([*entries, {"sample_id": "lost"}][: count + (split == "test")])
        )
        for n in range(count):
            (folder / "images" / f"{split}-{n}.jpg").write_bytes(
                picture(f"{words[n % 2]} {n}", (320, 64))
            )
    found = media_models.train_fusion(
        study.settings, "memes", folder, study.folder / "model", heads=["svm"]
    )
    assert [problem.place for problem in found.problems] == ["test.json, entry 5"]
    assert figure(found, "sleeping_disorder", "svm, ocr alone") == 1
    assert {"svm, image alone", "svm, neighbours alone"} <= {
        f.model for f in found.evaluation.figures
    }
    assert not any(b"no sleep" in path.read_bytes() for path in (study.folder / "model").iterdir())

    study = study.using(own_model=study.folder / "model")
    study.enrol()
    study.ingest(post(media=["restore/images/test-0.jpg"]), post())
    nightly.run_nightly(study.settings)
    results = study.analyst(
        "select flagged, reason is null from further_scores "
        "where target = 'sleeping_disorder' order by 2"
    )
    assert (results, study.visible_posts()) == ([(None, False), (True, True)], 2)


def test_a_voice_model_learns_from_e_daics_layout(study, needs):
    folder = study.folder / "edaic"
    (folder / "labels").mkdir(parents=True)
    header = "Participant_ID,Gender,PHQ_Binary,PHQ_Score,PCL-C (PTSD),PTSD Severity\n"
    for split, people in (("train", range(6)), ("dev", range(6, 8)), ("test", range(8, 10))):
        rows = (f"30{n},female,0,{18 * (n % 2)},{n % 2},{20 + 30 * (n % 2)}\n" for n in people)
        (folder / "labels" / f"{split}_split.csv").write_text(header + "".join(rows))
        for n in people:
            (own := folder / f"30{n}_P").mkdir()
            words = ("I had a lovely day.", "I feel sad and hopeless.")[n % 2]
            (own / f"30{n}_AUDIO.wav").write_bytes(
                spoken(words, needs, pitch=80 - 50 * (n % 2) + n)
            )
            (own / f"30{n}_Transcript.csv").write_text(
                "Start_Time,End_Time,Text,Confidence\n0,9.5,x,0.9\n"
            )
    model = study.folder / "model"
    found = media_models.train_fusion(study.settings, "voice", folder, model, heads=["mlp"])
    assert figure(found, "phq8", "the one kept") < figure(found, "phq8", "always the mean") / 2
    assert figure(found, "co_occurring", "mlp, audio alone") == 1
    again = media_models.evaluate_media(study.settings, folder, str(model))
    assert figure(again, "pcl_c", "the one kept") == pytest.approx(
        figure(found, "pcl_c", "the one kept"), abs=0.05
    )


def test_an_unknown_layout_is_named(tmp_path):
    (tmp_path / "notes.txt").write_text("x\ny")
    with pytest.raises(BadInputError, match="none of the layouts"):
        read_set(tmp_path, Columns())
    with pytest.raises(BadInputError, match="none of the forms"):
        read_faces(tmp_path / "notes.txt")


def test_word_errors_count_each_kind_once():
    assert word_errors(["a", "b", "c", "d"], ["a", "x", "d", "e"]) == 3


def test_an_expression_reaches_the_caption_only_under_faces_and_of_one_clear_face(
    study, small_models
):
    portrait = Image.fromarray(data.astronaut()).crop((100, 0, 360, 260))
    face = np.asarray(portrait.convert("L").crop((75, 70, 175, 170)).resize((48, 48)))
    faces = np.stack([np.roll(each, n, 1) for n in range(-8, 8) for each in (face, 255 - face)])
    labels = np.array(["happy", "sad"] * 16)
    np.savez(
        study.folder / "faces.npz",
        train_images=faces[4:],
        train_labels=labels[4:],
        test_images=faces[:4],
        test_labels=labels[:4],
    )
    found = media_models.train_faces(
        study.settings, study.folder / "faces.npz", study.folder / "model", epochs=3
    )
    assert [trial.model for trial in found.evaluation.trials] == ["cnn", "vit", "ensemble"]
    assert "Where each member looks" in (study.folder / "model" / "report.html").read_text()

    study = study.using(face_model=study.folder / "model", captioner=small_models["captioner"])
    reader, pair = (
        build_pipeline(study.settings).preparer.describers[0].faces,
        Image.new("RGB", (520, 260)),
    )
    for left in (0, 260):
        pair.paste(portrait, (left, 0))
    unfit = (pair, portrait.resize((90, 90)), ImageEnhance.Brightness(portrait).enhance(0.2))
    assert [reader.find(each) for each in unfit] == [None] * 3
    portrait.save(study.folder / "me.png")
    study.enrol(person(scopes="text images faces"), person("ben"))
    study.ingest(*(post(who, media=["me.png"]) for who in ("ana", "ben")))
    nightly.run_nightly(study.settings)
    stored = [json.dumps(export(study.settings, who)["prepared_posts"]) for who in ("ana", "ben")]
    assert ["expression is" in each for each in stored] == [True, False]
    assert all('"features": {}' in each for each in stored)


def test_an_expression_never_flags_alone(pipeline):
    caption = MediaPart(kind="caption", index=0, text="I am crying, depressed and hopeless.")
    selfie = PreparedPost(text="Saturday.", media=(caption,))
    assert pipeline.scorer.score([selfie])[0]["depression"].flagged
    screened = pipeline.screen([selfie, selfie.model_copy(update={"text": LOW})])
    assert [each["depression"].flagged for each in screened] == [False, True]
