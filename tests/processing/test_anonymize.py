import pytest
from hypothesis import given
from hypothesis import strategies as st
from study import person, post

from firstlight.core.posts import Content
from firstlight.jobs.session import session
from firstlight.processing.patterns import mask_patterns


@pytest.mark.parametrize(
    ("private", "placeholder"),
    [
        ("kai.lee+x@mail.example.org", "<EMAIL>"),
        ("kai [at] example [dot] org", "<EMAIL>"),
        ("kailee at gmail dot com", "<EMAIL>"),
        ("xoxo2007@gmail", "<EMAIL>"),
        ("xoxo2007 @gmail,com", "<EMAIL>"),
        ("xoxo2007 at example dot org", "<EMAIL>"),
        ("555/014/2368", "<PHONE>"),
        ("https://example.org/a_(b)?c=1#d", "<LINK>"),
        ("www.example.de", "<LINK>"),
        ("linktr.ee/kailee", "<LINK>"),
        ("kailee.example.com", "<LINK>"),
        ("@kai.lee_07", "<HANDLE>"),
        ("/u/kai-lee", "<HANDLE>"),
        ("kailee#0420", "<HANDLE>"),
        ("(555) 014-2368", "<PHONE>"),
        ("+44 7700 900123", "<PHONE>"),
        ("06.12.34.56.78", "<PHONE>"),
        ("5550142368", "<PHONE>"),
    ],
)
def test_contact_details_become_placeholders(private, placeholder):
    assert mask_patterns(f"try {private}, ok?") == f"try {placeholder}, ok?"


def test_a_handle_is_known_by_the_app_named_before_it():
    assert mask_patterns("my snap is: kai_07, insta kai.lee9, kai7 on kik") == (
        "my snap is: <HANDLE>, insta <HANDLE>, <HANDLE> on kik"
    )


@pytest.mark.parametrize(
    "ordinary",
    [
        "I want to die.so tired.no one cares.want/need to go",
        "since 2024-03-01, or 2019-2021, at 3:30 on 1.2.2026",
        "I took 100-200 mg and owe $1500000",
        "kill myself.today/tomorrow, i hate u/myself",
        "i took 10-15 500 mg pills on 2024-03-12 10pm",
        "instagram is awful and/or boring, I could snap in 2",
    ],
)
def test_ordinary_writing_is_left_alone(ordinary):
    assert mask_patterns(ordinary) == ordinary


def prepared(pipeline, text, *known):
    return pipeline.prepare([Content(text, known=known)])[0].text


def test_names_go_in_any_letter_case(pipeline):
    assert prepared(pipeline, "I told Sarah Connor about it.") == "I told <PERSON> about it."
    assert prepared(pipeline, "my friend priya said jake is mad") == (
        "my friend <PERSON> said <PERSON> is mad"
    )


def test_a_name_at_the_end_of_a_long_post_goes_too(pipeline):
    text = prepared(pipeline, "The bus was late again this morning. " * 150 + "Then I met Jessica.")
    assert text.endswith("Then I met <PERSON>.")
    assert text.count("The bus was late again this morning.") == 150


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("we're at 58 larkspur avenue until six", "we're at <ADDRESS> until six"),
        ("Everyone at Northgate High School knows.", "Everyone at <SCHOOL> knows."),
        ("i hate living in tucson so much", "i hate living in <PLACE> so much"),
        ("high school is awful and the road is long", "high school is awful and the road is long"),
        ("Took my Lexapro and two clonazepam.", "Took my Lexapro and two clonazepam."),
    ],
)
def test_places_go_and_what_a_reviewer_needs_stays(pipeline, text, expected):
    assert prepared(pipeline, text) == expected


def test_the_writers_own_name_goes_unless_it_is_plainly_a_word(pipeline):
    known = ("Hope Will Zoë", "@moon.pie_07", "@sadfrog", "@give_up", "@there")
    assert prepared(pipeline, "there is no hope and i will give up", *known) == (
        "there is no hope and i will give up"
    )
    text = prepared(pipeline, "my name is hope, ZOE online, or sadfrog, or Moon_Pie07", *known)
    assert not any(word in text.lower() for word in ("hope", "zoe", "frog", "moon", "pie"))


def test_the_nightly_job_knows_names_and_handles_from_the_roster(study):
    study.enrol(person(name="Ana Quill", handles="https://example.org/u/mossy_stone"))
    study.ingest(post(text="the best mossy_stone is still mossy_stone"))
    study.run()
    [(participant, sealed)] = study.owner(
        "select participant, sealed from prepared_posts join revisions on id = revision"
    )
    with session(study.settings) as (database, keys):
        key = keys.by_participant(database, [participant])[participant]
    assert b"the best <HANDLE> is still <HANDLE>" in key.open("prepared", bytes(sealed))


@given(st.text("ab.@/ 1-_!", max_size=40))
def test_patterns_leave_their_own_placeholders_alone(text):
    assert mask_patterns(f"<LINK> {text}").startswith("<LINK> ")
