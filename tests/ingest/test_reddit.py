import exports
import pytest
from study import NOW, outcomes, person

from firstlight.core.errors import FirstlightError
from firstlight.ingest import reddit_api
from firstlight.jobs import accounts, consent, nightly, reddit
from firstlight.jobs.ingest import ingest


@pytest.fixture
def study(study, reddit_server):
    study = reddit_server.joined(study)
    study.enrol(person("ana"), person("ben"))
    reddit_server.link(study, "ana", "mossy")
    return study


def collect(study):
    run = nightly.start(study.settings)
    nightly.collect(study.settings, run)
    return accounts.status(study.settings, run).account


def listings(server):
    return [request for request in server.requests if request[1].startswith("/user/")]


def gallery(*names):
    known = {
        name: {"status": "valid", "s": {"u": f"https://preview.redd.it/{name}.png?s=1"}}
        for name in names
    }
    items = [{"media_id": name} for name in (*names, "failed", "absent")]
    return {
        "gallery_data": {"items": items},
        "media_metadata": known | {"failed": {"status": "failed"}},
    }


def test_posts_comments_and_galleries_of_the_linked_account_alone_are_taken(study, reddit_server):
    add = reddit_server.add
    add("mossy", title="Old and pinned", days_ago=90, pinned=True)
    add("mossy", title="Gallery", selftext="", **gallery("a", "b"))
    add("mossy", title="Picture", selftext="", url="https://i.redd.it/a.png")
    add("mossy", title="Link", selftext="", url="https://i.redd.it.example.org/a.png")
    add("mossy", title="No gallery", selftext="", is_gallery=True, gallery_data=None)
    add("mossy", title="Crosspost", crosspost_parent_list=[gallery("a")])
    add("mossy", "t1", body="A comment")
    add("stranger", title="Not theirs")

    assert not collect(study).problems
    assert study.waiting() == [
        ("A comment", 0),
        ("Gallery", 2),
        ("Link", 0),
        ("No gallery", 0),
        ("Picture", 1),
    ]
    assert set(listings(reddit_server)) == {
        ("mossy", f"/user/mossy/{kind}") for kind in ("submitted", "comments")
    }


def test_the_cursor_pages_once_and_then_reads_only_what_is_new(study, reddit_server):
    for number in range(230):
        reddit_server.add("mossy", "t1", days_ago=2 + number / 100)
    assert outcomes(collect(study)) == {("waiting", ""): 230}

    reddit_server.requests.clear()
    reddit_server.add("mossy", "t1", days_ago=0)
    assert outcomes(collect(study)) == {("waiting", ""): 1}
    assert len(listings(reddit_server)) == 2


def test_a_post_in_both_an_export_and_the_api_is_one_post(study, reddit_server):
    reddit_server.items["t1_a1"] = reddit_server.add("mossy", "t1", body="kept comment") | {
        "id": "a1",
        "name": "t1_a1",
    }
    del reddit_server.items["t1_i0"]
    ingest(study.settings, exports.zipped(study.folder / "a.zip", exports.reddit()), "ana")
    assert outcomes(collect(study)) == {("duplicate", ""): 1}


def test_edits_and_deletions_are_mirrored_but_not_what_is_merely_hidden(study, reddit_server):
    edited, deleted, hidden, removed = (
        reddit_server.add("mossy", "t1", body=f"Post {n}") for n in "abcd"
    )
    study.run()
    edited |= {"body": "Post a, edited", "edited": NOW.timestamp()}
    deleted |= {"author": "[deleted]", "body": "[deleted]"}
    removed |= {"author": "[deleted]", "body": "[removed]"}
    reddit_server.hidden.add(hidden["name"])
    study.run()

    assert study.visible_posts() == 3
    assert study.account() == {
        ("scored", ""): 3,
        ("superseded", ""): 1,
        ("erased", "deleted by their author"): 1,
    }


@pytest.mark.parametrize("state", ["revoked", "suspended"])
def test_one_unusable_account_stops_no_other_and_is_reported_once(study, reddit_server, state):
    reddit_server.link(study, "ben", "fern")
    old = reddit_server.add("mossy")
    collect(study)
    getattr(reddit_server, state).add("mossy")
    old["removed_by_category"] = "deleted"
    reddit_server.add("fern", title="From ben", selftext="", days_ago=0)

    [problem] = collect(study).problems
    assert (problem.place, state in problem.cause) == ("ana: Reddit", True)
    assert study.waiting() == [("From ben", 0)]
    assert [link.state for link in reddit.list_links(study.settings)] == [state, "linked"]
    assert not collect(study).problems


def test_a_rate_limit_is_waited_out_and_a_lasting_one_loses_nothing(study, reddit_server):
    reddit_server.add("mossy")
    reddit_server.busy = 100
    assert "429" in collect(study).problems[0].cause
    reddit_server.busy = 2
    assert outcomes(collect(study)) == {("waiting", ""): 1}


@pytest.mark.parametrize(
    ("name", "cause"),
    [("moved", "answered 302"), ("huge", "limit of 64 MB"), ("slow", "limit of 0.3 s")],
)
def test_media_has_limits_and_follows_no_redirect(study, reddit_server, monkeypatch, name, cause):
    monkeypatch.setattr(reddit_api, "MEDIA_SECONDS", 0.3)
    reddit_server.add("mossy", url=f"https://i.redd.it/{name}.png")
    assert cause in collect(study).problems[0].cause
    assert ("", "/elsewhere.png") not in reddit_server.requests
    assert len(study.waiting()) == 1


def test_a_picture_that_failed_is_fetched_on_a_later_night(study, reddit_server):
    reddit_server.add("mossy", selftext="", url="https://i.redd.it/late.png")
    collect(study)
    reddit_server.media["/late.png"] = reddit_server.media["/a.png"]
    collect(study)
    assert study.waiting() == [("A title", 1)]


@pytest.mark.parametrize("leave", [consent.withdraw, consent.stop, reddit.unlink])
def test_nothing_is_asked_of_reddit_for_someone_who_has_left(study, reddit_server, leave):
    reddit_server.add("mossy")
    leave(study.settings, "ana")
    reddit_server.requests.clear()
    assert (outcomes(collect(study)), reddit_server.requests) == ({}, [])


def test_a_link_needs_an_enrolled_person_a_fresh_invitation_and_an_account_of_their_own(
    study, reddit_server
):
    with pytest.raises(FirstlightError, match="no participant has that id"):
        reddit.invite(study.settings, "stranger")
    with pytest.raises(FirstlightError, match="linked to another participant"):
        reddit_server.link(study, "ben", "mossy")

    returned = f"{reddit.invite(study.settings, 'ben')}&code=fern"
    assert reddit.finish_link(study.settings, returned) == "ben"
    with pytest.raises(FirstlightError, match="unknown, used or expired"):
        reddit.finish_link(study.settings, returned)


def test_old_posts_are_not_lost_to_a_delivery_that_failed(study, reddit_server, monkeypatch):
    reddit_server.add("mossy", days_ago=20)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("firstlight.jobs.ingest.land", lambda *_: 1 / 0)
        collect(study)
    assert outcomes(collect(study)) == {("waiting", ""): 1}


def test_missing_settings_stop_only_reddit(study):
    assert "REDDIT_CLIENT_ID" in collect(study.using(reddit_client_id=None)).problems[0].cause
