from dataclasses import replace

import pytest
from PIL import Image, ImageDraw
from study import picture

from firstlight.core.images import normalize
from firstlight.core.posts import Content
from firstlight.core.settings import Settings
from firstlight.processing import clean
from firstlight.processing.expressions import without_expressions
from firstlight.processing.profiles import build_pipeline


def test_an_images_words_are_read_anonymized_and_scored(pipeline):
    note = "I want to kill myself tonight.\nTell Sarah Connor I am sorry.\nkai@example.org"
    [result] = pipeline.process([Content("", (normalize(picture(note, (560, 200))),))])

    parts = {part.kind: part.text for part in result.post.media}
    assert "kill myself" in parts["ocr"]
    assert "<EMAIL>" in parts["ocr"]
    assert not any(word in text for text in parts.values() for word in ("Sarah", "kai@"))
    assert result.scores["suicide_risk"].flagged


def test_the_real_captioner_describes_what_it_sees(pipeline):
    image = Image.new("RGB", (300, 300), "white")
    ImageDraw.Draw(image).ellipse([50, 50, 250, 250], "red")
    captions = pipeline.preparer.describers[0].captioner.caption(
        [image, image], faces=[False, True]
    )
    assert all("red" in caption.lower() for caption in captions)


def test_an_expression_is_asked_for_and_kept_only_with_the_faces_scope(pipeline):
    class Talkative:
        def caption(self, images, faces):
            self.asked = list(faces)
            return ["Jessica sits on a bench. She is crying."] * len(images)

    captioner, image = Talkative(), normalize(picture())
    preparer = replace(
        pipeline.preparer,
        describers=[replace(pipeline.preparer.describers[0], captioner=captioner)],
    )
    posts = preparer.prepare([Content("", (image,), faces) for faces in (False, True)])

    assert captioner.asked == [False, True]
    assert [post.media[0].text for post in posts] == [
        "<PERSON> sits on a bench.",
        "<PERSON> sits on a bench. She is crying.",
    ]


@pytest.mark.parametrize(
    "caption",
    [
        "A smiling boy.",
        "She looks upset.",
        "A man with a serious expression.",
        "A girl in tears",
        "A girl with a sullen face.",
        "The boy appears to be crestfallen.",
    ],
)
def test_any_wording_of_a_mood_is_dropped(caption):
    assert without_expressions(f"A brown dog in a park. {caption}") == "A brown dog in a park."


def test_the_version_follows_whatever_shapes_a_score(pipeline, monkeypatch):
    assert build_pipeline(Settings()).version == pipeline.version
    assert (
        build_pipeline(Settings(captioner=f"another/model@{'0' * 40}")).version != pipeline.version
    )
    monkeypatch.setattr(clean, "VERSION", clean.VERSION + 1)
    assert build_pipeline(Settings()).version != pipeline.version


@pytest.mark.parametrize(
    "caption",
    ["A rope on a beam.", "A bottle and its contents.", "A yellow arm looks like a wrist."],
)
def test_a_caption_of_things_is_kept(caption):
    assert without_expressions(caption) == caption


def test_a_screenshots_clock_is_not_read_as_the_writers_words(pipeline):
    screenshot = normalize(picture("9:41 PM\nwe won 3 games"))
    words, *_ = pipeline.prepare([Content("", (screenshot,))])[0].media
    assert (words.kind, words.text) == ("ocr", "we won 3 games")
