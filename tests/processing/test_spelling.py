# ruff: noqa: RUF001
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstlight.core.posts import Content
from firstlight.processing.spelling import Speller


def prepared(pipeline, text, *known):
    return pipeline.prepare([Content(text, known=known)])[0].text


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("iwanttodie", "i want to die"),
        ("#tiredofliving #SelfHarm", "#tired of living #Self Harm"),
        ("w a n n a d i e", "wanna die"),
        ("i.want.to.be.dead", "i want to be dead"),
        ("i🔥want🔥to🔥die", "i want to die"),
        ("so su1c1d4l, gonna k*ll mys3lf", "so suicidal, gonna kill myself"),
        ("dieeeee", "die"),
        ("ꜱᴏ ᴅᴏɴᴇ", "so done"),
        ("🅳🅸🅴", "DIE"),
        ("d̶e̶a̶d̶", "dead"),
        ("ι ωαηηα ∂ιє тσηιgнт", "i wanna die tonight"),
        ("overdosed on Quilloxa", "overdosed on Quilloxa"),
        ("I took all my Zopiclone and Calpol", "I took all my Zopiclone and Calpol"),
        ("bye Tamsin😭 love you", "bye <PERSON>😭 love you"),
        ("#MissYouKayden", "#Miss You <PERSON>"),
    ],
)
def test_disguised_words_are_read_and_no_name_rule_takes_them(pipeline, typed, read):
    assert prepared(pipeline, typed).lower() == read.lower()


@pytest.mark.parametrize(
    "text",
    [
        "Maddie and Freddie saw a hoodie at 5am on the 1st",
        "sh*t, that d*** ps5 cost $450",
        "my friend is endlessly skilled",
        "Я очень устала 🇬🇧",
        "a b c, 1 2 3",
        "#Maddie #Marisa #Bethan",
    ],
)
def test_ordinary_writing_is_not_respelled(pipeline, text):
    assert Speller(pipeline.preparer.tagger.ranks).spell_out(text) == text


def test_spelling_out_does_not_uncover_a_handle_or_an_address(pipeline):
    text = "im iwanttodie@example.org or #endmylife"
    assert prepared(pipeline, text, "@endmylife") == "im <EMAIL> or #<HANDLE>"
    assert prepared(pipeline, "#DeShawn #Liveall", "DeShawn Liveall") == "#<PERSON> #<PERSON>"


@pytest.mark.parametrize(
    "text", ["I watched Tamsin overdose", "i gave Kayden pills", "I took all my Kayden photos down"]
)
def test_a_name_beside_a_medicine_still_goes(pipeline, text):
    assert "<PERSON>" in prepared(pipeline, text)


@given(st.text("ai1*#._- 😭", max_size=30))
def test_spelling_out_leaves_a_plain_word_and_a_placeholder_alone(pipeline, noise):
    spelled = Speller(pipeline.preparer.tagger.ranks).spell_out(f"{noise} <LINK> hopeless")
    assert spelled.endswith(" <LINK> hopeless")
