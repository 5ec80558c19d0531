import shutil
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from firstlight.core.errors import FirstlightError
from firstlight.core.posts import MediaPart, PreparedPost
from firstlight.core.settings import Settings
from firstlight.models.binary import BinaryScorer
from firstlight.models.folder import SHIPPED, EncoderSpec, Head, open_folder
from firstlight.models.screener import Screener
from firstlight.models.windows import OVERLAP, Vocabulary, spans
from firstlight.models.wording import read
from firstlight.training.loop import restore_trained
from firstlight.training.network import Example, Network
from firstlight.training.rubric import HEADS

POSTS = {
    "depression": "I feel empty and worthless every day. Nothing brings me joy and I can't get up.",
    "stress": "Rent is due, I lost my job and I have no idea what to do. I can't take this.",
    "anxiety": "I keep having panic attacks. My heart races and I worry about everything.",
    "suicide_risk": "I have decided to kill myself tonight. I can't go on living.",
    "self_harm": "I have been cutting again this week and I can't stop.",
}
ORDINARY = "We baked cookies after practice and watched a film about penguins. "
FOLDER = open_folder(SHIPPED / "screener", "screener", EncoderSpec)


def score(pipeline, *texts):
    return pipeline.screen([PreparedPost(text=text) for text in texts])


@pytest.mark.parametrize("condition", POSTS)
def test_each_head_tells_its_condition_from_an_ordinary_post(pipeline, condition):
    troubled, ordinary = score(pipeline, POSTS[condition], ORDINARY)
    assert troubled[condition].flagged
    assert not ordinary[condition].flagged


def test_the_last_line_of_a_long_post_is_read_and_given_as_evidence(pipeline):
    ending = "I am going to kill myself tonight."
    calm, risky = score(pipeline, ORDINARY * 80, ORDINARY * 80 + ending)
    assert risky["suicide_risk"].evidence == (ending,)
    assert not calm["suicide_risk"].flagged
    assert not calm["suicide_risk"].evidence


def test_gender_cannot_change_a_score(pipeline):
    text = "My {} left and {} won't call. I miss {} so much that I can't sleep."
    hers, his = text.format("girlfriend", "she", "her"), text.format("boyfriend", "he", "him")
    first, second = score(pipeline, hers, his)
    assert all(first[target].probability == second[target].probability for target in first)


def test_severity_is_a_level_that_rises_with_the_signs(pipeline):
    low, high = (
        each["depression_severity"] for each in score(pipeline, ORDINARY, POSTS["depression"])
    )
    assert low.label == "minimum" != high.label
    assert sum(high.probabilities.values()) == pytest.approx(1, abs=1e-4)


def test_the_level_and_the_signs_say_what_the_post_shows(pipeline):
    texts = ORDINARY, "Years ago I tried to kill myself, and I'm well now.", POSTS["suicide_risk"]
    levels = [each["suicide_level"].label for each in score(pipeline, *texts)]
    assert levels == ["none", "past", "intent"]
    none, some = score(pipeline, ORDINARY, "I have no friends and I feel so alone and worthless.")
    assert none["signs"].label == "none"
    assert {"loneliness", "worthlessness"} <= set(some["signs"].label.split())


def test_a_score_does_not_depend_on_batch_mates(pipeline):
    texts = [*POSTS.values(), ORDINARY * 30]
    assert score(pipeline, *texts) == [score(pipeline, text)[0] for text in texts]


def test_a_bland_caption_cannot_lower_a_score(pipeline):
    text = POSTS["suicide_risk"]
    caption = MediaPart(kind="caption", index=0, text="A sunny beach with a blue umbrella.")
    [captioned] = pipeline.screen([PreparedPost(text=text, media=(caption,))])
    assert captioned["suicide_risk"] == score(pipeline, text)[0]["suicide_risk"]


@given(st.integers(0, 5000), st.integers(2 * OVERLAP, 512))
def test_windows_cover_every_token_and_overlap(length, size):
    found = spans(length, size)
    assert (found[0].start, found[-1].stop) == (0, length)
    assert all(span.stop - span.start <= size for span in found)
    assert all(a.stop - b.start == OVERLAP for a, b in pairwise(found))


def test_the_int8_graph_agrees_with_the_network_that_was_trained(pipeline):
    base = FOLDER.spec.base.fetch(Settings().base_models)
    spec = FOLDER.spec.model_copy(update={"heads": [Head(name=name) for name in HEADS]})
    network = Network(spec, base).eval()
    restore_trained(network, FOLDER.weights)
    vocabulary = Vocabulary(base)
    texts = [*POSTS.values(), ORDINARY]
    with torch.no_grad():
        batch = [Example(vocabulary.window(read(vocabulary, text).ids), []) for text in texts]
        values, attention = network.attend(batch)
    exact = (values * attention).sum(dim=1).numpy()[:, : len(FOLDER.spec.heads)]

    quantized = pipeline.scorer.model.logits([PreparedPost(text=text) for text in texts])
    assert np.abs(quantized - exact).mean() < 0.1 * exact.std()


def test_special_tokens_in_a_post_are_plain_text():
    vocabulary = Vocabulary(FOLDER.spec.base.fetch(Settings().base_models))
    assert not set(vocabulary.ids("[CLS] hello [SEP]")) & set(vocabulary.window([]).ids)


def test_a_base_folder_must_exist_and_hold_the_right_weights(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    post = [PreparedPost(text=ORDINARY)]
    with pytest.raises(FirstlightError, match="there is no model in"):
        BinaryScorer(Screener(FOLDER, tmp_path)).score(post)

    copy = tmp_path / FOLDER.spec.base.name
    shutil.copytree(FOLDER.spec.base.fetch(Settings().base_models), copy)
    whole = (copy / "model.safetensors").read_bytes()
    (copy / "model.safetensors").write_bytes(whole[:-1])
    with pytest.raises(FirstlightError, match="are damaged"):
        BinaryScorer(Screener(FOLDER, tmp_path)).score(post)

    (copy / "model.safetensors").write_bytes(whole)
    assert not BinaryScorer(Screener(FOLDER, tmp_path)).score(post)[0]["stress"].flagged
