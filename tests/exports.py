"""Small exports of each platform, with the faults that real ones have. All posts are model-written.

Every post that is to be taken has the word `kept` in it, and all else the word `private`.
"""

import csv
import io
import json
import zipfile
from datetime import timedelta

from study import NOW, picture

WHEN = NOW - timedelta(days=3)
SECONDS, PLAIN_TIME = int(WHEN.timestamp()), f"{WHEN:%F %T}"
VIDEO = b"\0\0\0\x18ftypmp42" + bytes(64)


def _bytes(content):
    if isinstance(content, dict | list):
        content = json.dumps(content)
    return content if isinstance(content, bytes) else content.encode()


def zipped(path, files, top=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(top + name, _bytes(content))
    return path


def unzipped(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(_bytes(content))
    return folder


def table(header, *rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, header.split(","))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def reddit(first_body='kept, "over"\n\ntwo lines'):
    at = {"date": f"{PLAIN_TIME} UTC", "ip": "203.0.113.9", "subreddit": "pics", "permalink": "x"}
    return {
        "posts.csv": table(
            "id,permalink,date,ip,subreddit,gildings,title,url,body",
            at
            | {"id": "a1", "title": "A title", "body": first_body, "url": "/r/pics/comments/a1/"},
            at | {"id": "a2", "title": "private", "body": "[removed]"},
            at | {"id": "a3", "title": "private", "url": "/r/cats/comments/zz9/theirs/"},
        ),
        "comments.csv": table(
            "id,permalink,date,ip,subreddit,gildings,gildings_silver,link,parent,body,media",
            at | {"id": "a1", "body": "kept comment"},
            at | {"id": "c2", "body": "[deleted]"},
            at
            | {
                "id": "c3",
                "body": "private *This post was mass deleted and anonymized with [Redact](x)*",
            },
        ),
        "messages.csv": table(
            "id,permalink,thread_id,date,ip,from,to,subject,body", {"body": "private"}
        ),
        "post_headers.csv": "id,permalink,date,ip,subreddit,gildings,url\n",
    }


def instagram(folder="your_instagram_activity/media"):
    def item(name, title="", **more):
        return {
            "uri": f"media/posts/202601/{name}",
            "creation_timestamp": SECONDS,
            "title": title,
            **more,
        }

    place = {"photo_metadata": {"exif_data": [{"latitude": 51.5, "device_id": "private"}]}}
    garbled = "kept café 😭".encode().decode("latin-1")
    dutch = {"Opmerking": {"value": "kept reactie"}, "Eigenaar": {"value": "private_owner"}}
    time = {"Tijd": {"timestamp": SECONDS}}
    return {
        f"{folder}/posts_1.json": [
            {"media": [item("1.webp", garbled, media_metadata=place)]},
            {
                "title": "kept pair",
                "creation_timestamp": SECONDS,
                "media": [item("2.jpg"), item("3")],
            },
        ],
        f"{folder}/posts_2.json": {"media": [item("3") | {"creation_timestamp": SECONDS - 9}]},
        f"{folder}/stories.json": {"ig_stories": [item("2.jpg", "kept story")]},
        f"{folder}/recently_deleted_content.json": {
            "ig_recently_deleted_media": [
                {"media": [item("2.jpg", "private", creation_timestamp=SECONDS - 99)]}
            ]
        },
        "your_instagram_activity/comments/post_comments_1.json": [
            {"string_map_data": dutch | time},
            {"string_map_data": {"Eigenaar": {"value": "private_owner"}} | time},
        ],
        "your_instagram_activity/messages/inbox/kai_1/message_1.json": {
            "messages": [{"content": "private"}]
        },
        "media/posts/202601/1.webp": picture(kind="WEBP"),
        "media/posts/202601/2.jpg": picture(kind="JPEG"),
        "media/posts/202601/3": VIDEO,
    }


def discord():
    def message(number, text, time=PLAIN_TIME):
        return {"ID": number, "Timestamp": time, "Contents": text, "Attachments": ""}

    header = "ID,Timestamp,Contents,Attachments"
    return {
        "Compte/user.json": {"id": "1", "email": "private"},
        "Messages/index.json": {"10": None},
        "Messages/c10/channel.json": {"id": "10", "type": "GUILD_TEXT", "guild": {"id": "5"}},
        "Messages/c10/messages.json": [
            message(2**62 + 1, "kept <:blob:123> <@!456>"),
            message(2**62 + 2, "kept too"),
        ],
        "Messages/11/channel.json": {"id": "11", "type": 0},
        "Messages/11/messages.csv": table(
            header, message(3, "kept\nold", f"{PLAIN_TIME}.123000+00:00")
        ),
        "Messages/c12/channel.json": {"id": "12", "type": 1, "recipients": ["1", "2"]},
        "Messages/c12/messages.json": [message(4, "private")],
        "Messages/c13/channel.json": {"id": "13", "type": "PRIVATE_THREAD", "guild": {"id": "5"}},
        "Messages/c13/messages.json": [message(5, "private")],
        "Messages/c14/channel.json": {"id": "14"},
        "Messages/c14/messages.json": [message(6, "private")],
    }


def snapchat():
    saved = {"Date": f"{PLAIN_TIME} UTC", "Media Type": "Image", "Location": "private 51.5, 0.1"}
    links = ["https://example.org/get?uid=1&mid=AB-12", ""]
    return {
        "json/memories_history.json": {
            "Saved Media": [saved | {"Download Link": each} for each in links]
        },
        "json/chat_history.json": {"kai": [{"Content": "private"}]},
        f"chat_media/{WHEN:%F}_zz-main.jpg": picture("private"),
        f"memories/{WHEN:%F}_ab-12-main.jpg": picture(kind="JPEG"),
        f"memories/{WHEN:%F}_ab-12-overlay.png": picture("kept"),
        f"memories/{WHEN:%F}_cd-34-main.mp4": VIDEO,
        f"memories/{WHEN:%F}_cd-34-overlay.png": picture("kept"),
    }


def tiktok(top="Post", section="Posts"):
    gone = {"Date": f"{WHEN - timedelta(hours=1):%F %T}", "Title": "private"}
    return {
        "user_data_tiktok.json": {
            "Your Activity": {
                "Watch History": {"VideoList": [{"Date": PLAIN_TIME, "Title": "private"}]}
            },
            "Direct Message": {
                "Direct Messages": {"ChatHistory": {"kai": [{"Content": "private"}]}}
            },
            "Comment": {
                "Comments": {
                    "CommentsList": [
                        {"date": PLAIN_TIME, "comment": f"kept {n} comment"}
                        for n in ("a", "another")
                    ]
                }
            },
            top: {
                section: {"VideoList": [{"Date": PLAIN_TIME, "Title": "kept caption"}, gone]},
                "RecentlyDeletedPosts": {"PostList": [gone]},
            },
        }
    }


def x():
    def script(name, *entries):
        return f"window.YTD.{name}.part0 = {json.dumps(entries)}"

    def tweet(number, text, **more):
        created = f"{WHEN:%a %b %d %T} +0000 {WHEN:%Y}"
        return {"tweet": {"id_str": str(number), "full_text": text, "created_at": created, **more}}

    photo = {
        "type": "photo",
        "url": "https://t.co/p",
        "media_url_https": "https://example.org/m/F1.jpg",
    }
    note = {"createdAt": f"{WHEN:%FT%T}.000Z", "core": {"text": "kept a long one = all of it"}}
    return {
        "data/manifest.js": 'window.CONFIG = {"f": ["data/tweets.js", "data/tweets-part1.js"]}',
        "data/tweets.js": script(
            "tweets",
            tweet(1, "kept photo https://t.co/p", extended_entities={"media": [photo]}),
            tweet(2, "RT @kai: private"),
        ),
        "data/tweets-part1.js": script("tweets", tweet(3, "kept a long one… https://t.co/x")),
        "data/note-tweet.js": script("note_tweet", {"noteTweet": note}),
        "data/deleted-tweets.js": script("deleted_tweets", tweet(4, "private")),
        "data/direct-messages.js": script("direct_messages", {"text": "private"}),
        "data/tweets_media/1-F1.jpg": picture(kind="JPEG"),
    }
