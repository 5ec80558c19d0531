import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstlight.processing.clean import clean


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("# Title\n\n**not** _okay_ ~~at all~~ `ever`", "Title\nnot okay at all ever"),
        ("- one\n- two", "one\ntwo"),
        ("[my blog](https://example.org/kai) ![a cat](cat.png)", "my blog a cat"),
        ("fish &amp; chips&#x200B; &lt;3", "fish & chips <3"),
        ("I donâ€™t know", "I don't know"),
        ("\U0001d4f8\U0001d4f4 k\u200bai", "ok kai"),
        ("> I want to die\n\nplease call someone", "> I want to die\nplease call someone"),
        ("she texted me\n>>> so low\nand tired", "she texted me\n> so low\n> and tired"),
        ("I wrote this\n> so low\nwhat now", "I wrote this\nso low\nwhat now"),
        ("update\n>so low", "update\nso low"),
        ("ugh\n>_< so low\n>3 years of it", "ugh\n>_< so low\n>3 years of it"),
        ('[cw](/s "so low") [tw](suicide)', "cw so low tw suicide"),
        (
            "&gt;their words\n>> deeper\nmy reply, with no blank line",
            "> their words\n> deeper\nmy reply, with no blank line",
        ),
        (">:( so annoyed", ">:( so annoyed"),
        (">!I relapsed!< ||again||", "I relapsed again"),
        (">be me\n>want to die\nmfw", "be me\nwant to die\nmfw"),
        (">>> i am done <<<\n>w< sad", ">>> i am done <<<\n>w< sad"),
        ("k*ll mys*lf, *really*", "k*ll mys*lf, really"),
        ("love you!<3", "love you!<3"),
        ("Help\n\n[removed]", "Help"),
        ("[note]: hopeless\n    indented <b>words", "[note]: hopeless\nindented <b>words"),
        ("kai_lee_07@example.org", "kai_lee_07@example.org"),
    ],
)
def test_cleaning_keeps_every_word_and_marks_only_another_persons(raw, cleaned):
    assert clean(raw) == cleaned


@given(st.lists(st.sampled_from([*"*_~`[]#\\\n ", "**", "- "]), max_size=40), st.data())
def test_no_markup_swallows_a_word(marks, data):
    marks.insert(data.draw(st.integers(0, len(marks))), " hopeless ")
    assert "hopeless" in clean("".join(marks))
