import zipfile

import exports
import pytest
from exports import WHEN, unzipped, zipped
from study import outcomes, person, picture

from firstlight.core.errors import BadInputError
from firstlight.ingest.exports import archive
from firstlight.jobs.ingest import ingest

TAKEN = {
    exports.reddit: [('A title\n\nkept, "over"\n\ntwo lines', 0), ("kept comment", 0)],
    exports.instagram: [
        ("kept café 😭", 1),
        ("kept pair", 1),
        ("kept reactie", 0),
        ("kept story", 1),
    ],
    exports.discord: [("kept\nold", 0), ("kept :blob: @someone", 0), ("kept too", 0)],
    exports.snapchat: [("", 1), ("", 2)],
    exports.tiktok: [("kept a comment", 0), ("kept another comment", 0), ("kept caption", 0)],
    exports.x: [("kept a long one = all of it", 0), ("kept photo ", 1)],
}


@pytest.fixture
def study(study):
    study.enrol()
    return study


def donate(study, path, **options):
    return ingest(study.settings, path, "ana", **options)


@pytest.mark.parametrize("platform", TAKEN, ids=lambda platform: platform.__name__)
def test_only_their_own_posts_are_taken_from_a_zip_or_a_folder(study, platform):
    account = donate(study, zipped(study.folder / "download", platform(), top="ana 2026/"))
    assert not account.problems
    assert study.waiting() == TAKEN[platform]
    assert study.owner("select distinct platform, posted_at::date from revisions") == [
        (platform.__name__, WHEN.date())
    ]

    again = donate(study, unzipped(study.folder / "unpacked", platform()))
    assert outcomes(again)["duplicate", ""] == len(TAKEN[platform])
    assert study.account()["waiting", ""] == len(TAKEN[platform])


def test_what_is_left_out_is_counted(study):
    account = donate(study, zipped(study.folder / "a.zip", exports.instagram() | exports.x()))
    assert outcomes(account)["refused", "scope not granted"] == 1
    assert {count.reason: count.posts for count in account.left_out} == {
        "comments without words": 1,
        "deleted items": 2,
        "reposts": 1,
        "videos": 1,
    }


@pytest.mark.parametrize(
    ("files", "posts"),
    [
        (exports.instagram("content"), 4),
        (exports.tiktok("Video", "Videos"), 3),
        ({"tweet.js": exports.x()["data/tweets-part1.js"]}, 1),
        (
            {
                "media.json": {
                    "photos": [
                        {"caption": "kept", "taken_at": WHEN.isoformat(), "path": "photos/1.jpg"}
                    ],
                    "direct": [{"taken_at": WHEN.isoformat(), "path": "photos/1.jpg"}],
                },
                "photos/1.jpg": picture(),
            },
            1,
        ),
    ],
)
def test_older_layouts_are_read(study, files, posts):
    assert not donate(study, zipped(study.folder / "a.zip", files)).problems
    assert len(study.waiting()) == posts


def test_a_bare_file_of_an_export_is_read(study):
    unzipped(study.folder, exports.tiktok() | exports.reddit())
    for name in ("user_data_tiktok.json", "comments.csv"):
        donate(study, study.folder / name)
    assert len(study.waiting()) == 4


def test_an_export_in_several_zips_is_one_and_a_missing_zip_is_named(study):
    files = exports.snapchat()
    overflow = {name: files.pop(name) for name in list(files) if "cd-34" in name}
    first = zipped(study.folder / "mydata~17.zip", files)
    assert "add all of its ZIPs" in donate(study, first).problems[0].cause

    zipped(study.folder / "mydata~17-2.zip", overflow)
    assert not donate(study, first).problems
    assert study.waiting() == TAKEN[exports.snapchat]


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({"your_instagram_activity/media/posts_1.html": "<html>"}, "JSON and not HTML"),
        ({"your_instagram_activity/media/no-data.txt": ""}, "with Content"),
        ({"TikTok/Activity/Browsing History.txt": "Date:"}, "JSON and not TXT"),
        ({"user_data.json": {"Your Activity": {}}}, "tiktok export holds no post"),
        ({"account/user.json": {"id": "1"}}, "with Messages ticked"),
        ({n: c for n, c in exports.discord().items() if "c12" in n}, "Only messages in servers"),
        ({n: c for n, c in exports.snapchat().items() if "json" in n}, "Export your Memories"),
        ({"tweets.csv": "tweet_id,text\n"}, "request a new archive"),
        ({"post_headers.csv": "id,permalink\n"}, "posts.csv and comments.csv"),
        ({"Takeout/YouTube/comments.csv": "Comment ID,Comment Text\n1,hi"}, "no export of reddit"),
        ({"inner.zip": b"PK"}, "unpack the outer one"),
        ({}, "is empty"),
    ],
)
def test_an_export_in_the_wrong_form_says_what_to_request(study, files, advice):
    with pytest.raises(BadInputError, match=advice):
        donate(study, zipped(study.folder / "a.zip", files))


def test_a_damaged_part_costs_only_itself(study):
    files = exports.x() | exports.instagram()
    del files["data/tweets-part1.js"], files["media/posts/202601/1.webp"]
    files["your_instagram_activity/media/stories.json"] = '{"ig_stories": [{"uri": "a'
    files["your_instagram_activity/media/posts_1.json"].append({"media": 7})
    problems = donate(study, zipped(study.folder / "a.zip", files)).problems

    assert [(problem.place, problem.cause.split(";")[0]) for problem in problems] == [
        (
            "ana: instagram export, posts_1.json, item 3",
            "has a layout that this release does not know",
        ),
        ("ana: instagram export, stories.json", "is cut short or damaged"),
        ("ana: x export, tweets-part1.js", "is missing"),
        ("ana: instagram export, posts_1.json, item 1, image 1", "is not in the export"),
    ]
    assert len(study.waiting()) == 4


def test_a_later_export_deletes_what_its_author_deleted_and_an_older_one_cannot_undo_it(study):
    older = zipped(study.folder / "older.zip", exports.reddit())
    donate(study, older)
    donate(study, zipped(study.folder / "later.zip", exports.reddit("[deleted]")))
    donate(study, older)
    assert study.waiting() == [("kept comment", 0)]
    assert study.account()["erased", "deleted by their author"] == 2


def test_a_path_or_link_in_an_export_reaches_nothing_outside_it(study):
    (study.folder / "other.png").write_bytes(picture())
    items = [
        {"uri": uri, "creation_timestamp": exports.SECONDS} for uri in ("../other.png", "a.png")
    ]
    folder = unzipped(
        study.folder / "export", {"posts_1.json": [{"title": "kept", "media": items}]}
    )
    (folder / "a.png").symlink_to(study.folder / "other.png")
    assert len(donate(study, folder).problems) == 2
    assert study.waiting() == [("kept", 0)]


def test_what_is_past_a_limit_is_refused_unread(study, monkeypatch):
    bomb = zipped(
        study.folder / "a.zip", {"data/tweets.js": b" " * 2**25, "data/tweet.js": "=" + "[" * 10**5}
    )
    nested, packed = (problem.cause for problem in donate(study, bomb).problems)
    assert ("damaged" in nested, "limit of 200 times" in packed) == (True, True)

    with zipfile.ZipFile(study.folder / "b.zip", "w") as claiming:
        claiming.writestr("data/tweets.js", "")
        claiming.filelist[0].file_size = 2**40
    with pytest.raises(BadInputError, match="limit of 500 GB"):
        donate(study, study.folder / "b.zip")

    folder = unzipped(study.folder / "c", exports.x())
    with (folder / "data/tweets_media/1-F1.jpg").open("ab") as image:
        image.truncate(2**30)
    assert "limit of 64 MB" in donate(study, folder).problems[0].cause

    monkeypatch.setattr(archive, "MAX_FILES", 3)
    with pytest.raises(BadInputError, match="limit of 3 files"):
        donate(study, folder)


def test_a_dry_run_counts_and_stores_nothing(kafka_study):
    kafka_study.enrol(person())
    account = donate(kafka_study, zipped(kafka_study.folder / "a.zip", exports.x()), dry_run=True)
    assert outcomes(account) == {("waiting", ""): 2}
    assert kafka_study.account() == {}
    assert kafka_study.owner("select from ledger union all select from donations") == []


def test_an_export_needs_its_participant(study):
    with pytest.raises(BadInputError, match="say whose with --participant"):
        ingest(study.settings, zipped(study.folder / "a.zip", exports.x()))


def test_a_post_that_only_resembles_a_wiped_one_is_taken(study):
    words = "I feel overwritten by my prescription"
    donate(study, zipped(study.folder / "a.zip", exports.reddit(words)))
    assert (f"A title\n\n{words}", 0) in study.waiting()


def test_posts_of_one_second_are_apart_and_the_same_in_two_exports(study):
    reel = {
        "media": [
            {"uri": "https://example.org", "creation_timestamp": exports.SECONDS, "title": "reel"}
        ]
    }
    files = exports.instagram() | {
        "your_instagram_activity/media/reels.json": {"ig_reels_media": [reel]}
    }
    for name in ("january.zip", "february.zip"):
        zipped(study.folder / "both" / name, files)
    donate(study, study.folder / "both")
    assert len(study.waiting()) == 5
