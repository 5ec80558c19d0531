import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstlight.core.posts import Content, MediaPart, PreparedPost
from firstlight.models.english import foreign


def answer(pipeline, text):
    return pipeline.process([Content(text)])[0].scores


@pytest.mark.parametrize(
    "text",
    [
        "Ya no quiero vivir, estoy muy cansada de todo",
        "Heute war ein schöner Tag in der Schule",
        "J'en peux plus, je suis tellement fatigué",
        "não aguento mais essa vida",
        "aku sudah tidak kuat lagi hidup",
        "我不想活了",
        "я очень устала",
        "لا أريد أن أعيش",
    ],
)
def test_another_language_gets_a_reason_and_no_score(pipeline, text):
    assert answer(pipeline, text).reason == "not in English"


@pytest.mark.parametrize(
    "text",
    [
        "kms",
        "sayonara world",
        "Ya no quiero vivir, estoy muy cansada de todo y de todos. Im going to kill myself tonight",
        "ion even kno wat 2 do no mo",
        "dinnae ken whit tae dae wi masel",
        "lol lmao rofl xd uwu owo",
        "i wanna die, no puedo mas",
        "die die die die",
        "¯\\_(ツ)_/¯",
        "😭😭",
    ],
)
def test_slang_dialect_and_short_posts_are_scored(pipeline, text):
    assert "suicide_risk" in answer(pipeline, text)


@pytest.mark.parametrize("text", ["", " \n", "...", "https://example.org/a", "@kai 123"])
def test_a_post_without_words_gets_a_reason(pipeline, text):
    assert answer(pipeline, text).reason == "no words of the author's own"


def test_an_english_caption_does_not_make_a_post_english():
    words = "Ya no quiero vivir, estoy muy cansada de todo"
    caption = MediaPart(kind="caption", index=0, text="It is a note that lies on the table.")
    assert foreign(PreparedPost(text=words, media=(caption,)))
    assert foreign(
        PreparedPost(text="", media=(caption, MediaPart(kind="ocr", index=0, text=words)))
    )


def test_english_in_a_picture_is_read_under_a_foreign_caption():
    note = MediaPart(kind="ocr", index=0, text="I am so tired of being here")
    assert not foreign(PreparedPost(text="lo siento mucho, os quiero a todos", media=(note,)))
    logo = note.model_copy(update={"text": "TikTok"})
    assert foreign(PreparedPost(text="Ya no quiero vivir, estoy muy cansada", media=(logo,)))


@given(st.text(), st.sampled_from(["i wanna die", "I'm suicidal", "took the pills", "end it all"]))
def test_no_other_text_hides_an_english_clause(text, clause):
    assert not foreign(PreparedPost(text=f"{text}, {clause}"))
