import csv
import json
import pickle
import random

import pytest
from study import picture, post, write_lines

from firstlight.core.errors import FirstlightError
from firstlight.core.posts import PreparedPost
from firstlight.core.settings import Settings
from firstlight.jobs.validation import score_file
from firstlight.jobs.workbench import evaluate_own, train_own
from firstlight.models.own import own_scorer
from firstlight.training import splitting
from firstlight.training.labelled import Columns, read_labelled

TOPICS = {
    "Weather": "rain storm thunder clouds wind snow drizzle",
    "Food": "pasta cheese bread soup dinner cake noodles",
    "<b>Sport</b> $x$": "football match goal coach tennis training referee",
}
FILLER = "today we had some more of that with the and again because it was there too"


def sentence(rng, *topics):
    words = [word for topic in topics for word in rng.sample(TOPICS[topic].split(), 3)]
    return " ".join(rng.sample([*words, *FILLER.split()], len(words) + 15)) + "."


def rows(count=90, seed=0):
    rng = random.Random(seed)
    return [
        {"text": sentence(rng, topic), "label": topic, "author": f"writer {seed}.{number // 3}"}
        for number, topic in enumerate(rng.choices(list(TOPICS), [3, 3, 2], k=count))
    ]


def f1(findings):
    return {(f.question, f.model): f.measures["f1"].value for f in findings.evaluation.figures}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workbench")
    path = write_lines(folder / "labelled.jsonl", rows(150))
    return path, folder / "model", train_own(Settings(), path, folder / "model", balance="smote")


def test_each_family_and_their_vote_learn_classes(trained):
    found = f1(trained[2])
    assert {model for _, model in found} == {"logistic", "svm", "xgboost", "vote"}
    assert min(found.values()) > 0.8
    assert len(trained[2].evaluation.comparisons) == 6


def test_the_report_keeps_labels_as_text_and_no_file_holds_a_word_of_a_post(trained):
    page = (trained[1] / "report.html").read_text()
    assert all(part in page for part in ("kappa", "Calibration", "Learning curves", "Cohen"))
    assert "<b>" not in page
    files = [path for path in trained[1].rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".json", ".safetensors", ".html"}
    assert not any(word in p.read_bytes() for p in files for word in (b"noodles", b"writer 0"))


def test_scoring_loads_no_pickle_and_keeps_the_conditions(trained, tmp_path, monkeypatch):
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.delattr(pickle, name)
    texts = write_lines(tmp_path / "t.jsonl", [{"id": 1, "text": "we had soup, bread and cheese"}])
    [line] = score_file(Settings(own_model=trained[1]), texts)
    scores = line.fields["scores"]
    assert list(scores) == ["depression", "stress", "anxiety", "suicide_risk", "self_harm", "label"]
    assert scores["label"]["label"] == "food"
    assert sum(scores["label"]["probabilities"].values()) == pytest.approx(1, abs=1e-4)


def test_an_own_model_scores_in_the_nightly_job(trained, study):
    study.enrol()
    study.ingest(post(text="so much rain and thunder and wind today"))
    assert study.command("model", "promote", trained[1], "--yes").returncode == 0
    assert study.command("run").returncode == 0
    assert study.analyst("select label from further_scores where not experimental") == [
        ("weather",)
    ]
    assert len(study.analyst("select * from post_scores")) == 5


def test_evaluating_the_training_file_uses_only_authors_that_were_held_out(trained, tmp_path):
    path, model, findings = trained
    again = evaluate_own(Settings(), path, models=[str(model / "svm")]).evaluation.figures[0]
    first = next(figure for figure in findings.evaluation.figures if figure.model == "svm")
    assert (again.posts, again.measures) == (first.posts, first.measures)

    trained_on = rows(150)[sides(tmp_path, rows(150)).index("train")]
    new_posts = [trained_on | {"text": "A new post by someone whom it has seen."}]
    mixed = write_lines(tmp_path / "mixed.jsonl", rows(150) + rows(30, seed=1) + new_posts)
    assert evaluate_own(Settings(), mixed, models=[str(model)]).evaluation.figures[0].posts == (
        first.posts + 30
    )


def test_several_labels_in_a_cell_become_targets_with_evidence(tmp_path):
    rng, table = random.Random(0), []
    for _ in range(100):
        topics = rng.sample(["Weather", "Food"], rng.randint(0, 2))
        table.append({"Tweet Text": sentence(rng, *topics), "Topics": "; ".join(topics)})
    with (tmp_path / "a.csv").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, table[0], delimiter=";")
        writer.writeheader()
        writer.writerows(table)
    columns = Columns("Tweet Text", labels=["topics"])
    found = train_own(Settings(), tmp_path / "a.csv", tmp_path / "m", columns, families=["svm"])

    assert f1(found) == {("food", "svm"): 1, ("weather", "svm"): 1}
    assert "no author column" in found.evaluation.notes[1]
    text = "It was there again. We had pasta and cheese for dinner. More of that today."
    [scores] = own_scorer(tmp_path / "m", None).score([PreparedPost(text=text)])
    assert scores["food"].evidence == ("We had pasta and cheese for dinner.",)


def test_text_alone_is_measured_beside_text_with_images(tmp_path, monkeypatch):
    from firstlight.models.captioner import Captioner
    from firstlight.models.ocr import WordReader

    def caption(self, images, faces):
        return ["A wide field." if image.width > 60 else "A narrow lane." for image in images]

    monkeypatch.setattr(Captioner, "caption", caption)
    monkeypatch.setattr(WordReader, "read", lambda self, image: "")
    for wide in (0, 1):
        (tmp_path / f"{wide}.png").write_bytes(picture(size=(40 + 40 * wide, 40)))
    rng = random.Random(0)
    table = [{"text": sentence(rng), "media": [f"{n % 2}.png"], "stress": n % 2} for n in range(80)]
    path = write_lines(tmp_path / "a.jsonl", table)
    found = f1(train_own(Settings(), path, tmp_path / "m", families=["logistic"]))
    assert found["stress", "logistic"] == 1 > found["stress", "logistic, text alone"]


def test_xlm_roberta_learns_and_scores_in_int8(tmp_path):
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers, processors
    from transformers import XLMRobertaConfig, XLMRobertaForMaskedLM

    words = ["<s>", "<pad>", "</s>", "<unk>", *" ".join([*TOPICS.values(), FILLER]).split()]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1}
    config = XLMRobertaConfig(vocab_size=64, num_attention_heads=2, type_vocab_size=1, **sizes)
    XLMRobertaForMaskedLM(config).save_pretrained(tmp_path / "base")
    tokenizer.save(str(tmp_path / "base" / "tokenizer.json"))

    rng = random.Random(0)
    table = [
        {"text": " ".join(rng.sample(TOPICS[t].split(), 5)), "label": t} for t in [*TOPICS] * 80
    ]
    path = write_lines(tmp_path / "a.jsonl", table)
    options = {"families": ["xlm-roberta"], "base": str(tmp_path / "base"), "epochs": 10}
    found = train_own(Settings(), path, tmp_path / "m", **options)
    assert f1(found)["label", "xlm-roberta"] > 0.8
    assert found.evaluation.trials[0].curve.y == "validation loss"


def sides(tmp_path, table):
    file = read_labelled(write_lines(tmp_path / "a.jsonl", table), Columns())
    return splitting.split([row.record for row in file.rows], file.labels)


def test_no_author_or_text_is_on_two_sides(tmp_path):
    table = rows(300)
    table += [row | {"author": f"copier {n}"} for n, row in enumerate(table[:40])]
    found = sides(tmp_path, table)
    for key in ("author", "text"):
        assert len(set(zip((row[key] for row in table), found, strict=True))) == len(
            {row[key] for row in table}
        )
    assert 0.1 < found.count("test") / len(found) < 0.2 > found.count("validation") / len(found)


def test_a_files_own_test_rows_stay_and_their_authors_are_not_trained_on(tmp_path):
    table = [row | {"split": "Test" if n < 10 else "train"} for n, row in enumerate(rows())]
    found = sides(tmp_path, table)
    assert found[:12] == ["test"] * 10 + ["left out"] * 2
    assert set(found[12:]) == {"train", "validation"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda n, row: {"text": row["text"], "kind": "a"},
            "name the column that holds the labels",
        ),
        (lambda n, row: row | {"label": "rare"} if n == 0 else row, "too few posts for label=rare"),
        (lambda n, row: row | {"label": f"class {n}"}, "has 90 classes"),
        (lambda n, row: row | {"label": [n % 2, 1 - n % 2]}, "lists of 0 and 1"),
        (lambda n, row: row | {"label": "NA"}, "has 0 classes"),
        (lambda n, row: {"text": row["text"], "stress": n % 3}, "stress is a yes-or-no condition"),
    ],
)
def test_labels_that_cannot_be_learned_get_their_cause(tmp_path, change, message):
    path = write_lines(tmp_path / "a.jsonl", [change(n, row) for n, row in enumerate(rows())])
    with pytest.raises(FirstlightError, match=message):
        train_own(Settings(), path, tmp_path / "m")


def test_the_commands_train_and_compare(study):
    table = [row | {"label": row["label"] == "Food"} for row in rows()]
    path, model = write_lines(study.folder / "a.jsonl", [*table, "not json"]), study.folder / "m"
    label = ("--label", "label=stress")
    done = study.command("train", path, "--out", model, "--family", "svm", *label)
    assert (done.returncode, "line 91" in done.stderr) == (3, True)

    done = study.command("evaluate", path, "--model", model, "--model", "shipped", "--json", *label)
    [comparison] = json.loads(done.stdout)["comparisons"]
    assert comparison["f1_gain"]["value"] > 0.3


def test_labels_are_read_as_people_save_them(tmp_path):
    cells = [("1,0", "Major, recurrent"), ("0", "major,  Recurrent "), ("-", "-1"), ("Yes", "1.0")]
    table = [{"text": "a", "stress": stress, "label": label} for stress, label in cells]
    file = read_labelled(write_lines(tmp_path / "a.jsonl", table), Columns())
    assert [each.get("stress") for each in file.labels] == [1, 0, None, 1]
    assert file.targets[1].labels == ("-1", "1", "major,_recurrent")
