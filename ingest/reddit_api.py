"""Reddit's API, through PRAW: only what the owner of a token has posted."""

import io
import logging
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from typing import Any, TypeVar
from urllib.parse import urlsplit

import praw
import urllib3
from prawcore import TooManyRequests

from firstlight.core import media
from firstlight.core.errors import BadInputError, FirstlightError
from firstlight.core.layout import Cells
from firstlight.core.settings import Settings
from firstlight.ingest.exports.reddit import is_deleted, text_of

SCOPES = ["identity", "history", "read"]
MEDIA_HOSTS = ("i.redd.it", "preview.redd.it")
MEDIA_SECONDS = 30.0
LISTING_LIMIT = 1000  # Reddit's, roughly
_LONGEST_WAIT = 600
T = TypeVar("T")

# Its warning before a retry names the account, in the address that failed.
logging.getLogger("prawcore").setLevel(logging.ERROR)


@dataclass(frozen=True, repr=False)
class Item:
    """A post or a comment, from the fields that came with it: PRAW would fetch a missing one."""

    fields: dict[str, Any]

    @property
    def fullname(self) -> str:
        return str(self.fields["name"])

    @property
    def created_at(self) -> datetime:
        return datetime.fromtimestamp(self.fields["created_utc"], UTC)

    @property
    def written_at(self) -> datetime:
        return datetime.fromtimestamp(
            max(self.fields.get("edited") or 0, self.fields["created_utc"]), UTC
        )

    @property
    def _words(self) -> tuple[str, str]:
        fields = self.fields
        return fields.get("title") or "", fields.get("selftext") or fields.get("body") or ""

    @property
    def deleted(self) -> bool:
        """By its author, or with their account. What a moderator removes is not."""
        by_author = self.fields.get("removed_by_category") in ("deleted", "author")
        # A removed comment, too, is shown without its author.
        nameless = self.fields.get("author") is None and self._words[1] != "[removed]"
        return by_author or nameless or is_deleted(*self._words)

    @property
    def left_out(self) -> str | None:
        if self.fields.get("crosspost_parent_list") or self.fields.get("crosspost_parent"):
            return "reposts"
        return "deleted items" if self.deleted or self._words[1] == "[removed]" else None

    def cells(self) -> Cells:
        fields = self.fields
        gallery = (fields.get("gallery_data") or {}).get("items") or ()
        known = fields.get("media_metadata") or {}
        sizes = [
            known[each].get("s") or {}
            for each in [g["media_id"] for g in gallery] or known
            if known.get(each)
        ]
        links = [size.get("u") or size.get("gif") for size in sizes] or [fields.get("url")]
        captions = [each["caption"] for each in gallery if each.get("caption")]
        return {
            "post_id": self.fullname,
            "created_at": self.created_at.isoformat(),
            "edited_at": self.written_at.isoformat(),
            "text": "\n\n".join([text_of(*self._words), *captions]),
            "media": [link for link in links if link and _is_reddits(link)],
        }


def _is_reddits(link: str) -> bool:
    return link.startswith(tuple(f"https://{host}/" for host in MEDIA_HOSTS))


def _patiently(call: Callable[[], T]) -> T:
    """PRAW paces itself by Reddit's headers. Others who use the same client id may overrun it."""
    for _ in range(3):
        try:
            return call()
        except TooManyRequests as error:
            headers = error.response.headers
            wait = headers.get("retry-after") or headers.get("x-ratelimit-reset") or "60"
            time.sleep(min(float(wait) if wait.isdigit() else 60, _LONGEST_WAIT))
    return call()


class Client:
    """With no token it acts as the app alone, and can only look up items by their ids."""

    def __init__(self, settings: Settings, token: str | None = None) -> None:
        secret = settings.reddit_client_secret
        if not (settings.reddit_client_id and secret and settings.reddit_contact):
            raise FirstlightError(
                "Reddit needs FIRSTLIGHT_REDDIT_CLIENT_ID, _CLIENT_SECRET and _CONTACT, of an app "
                "that Reddit has approved (docs/reddit.md)"
            )
        self._local = settings.reddit_test_server
        self.reddit = praw.Reddit(
            client_id=settings.reddit_client_id,
            client_secret=secret.get_secret_value(),
            redirect_uri=settings.reddit_redirect_uri,
            refresh_token=token,
            username=None,  # whatever a praw.ini may say
            password=None,
            user_agent=f"python:firstlight:{version('firstlight')} (by {settings.reddit_contact})",
            check_for_updates=False,
            oauth_url=self._local or "https://oauth.reddit.com",
            reddit_url=self._local or "https://www.reddit.com",
        )

    @cached_property
    def me(self) -> Any:
        return _patiently(self.reddit.user.me)

    def history(self, since: datetime) -> Iterator[tuple[list[Item], bool]]:
        """Their posts, then their comments; each with whether Reddit's limit cut the list short."""

        def newer(listing: Any) -> tuple[list[Item], bool]:
            items = []
            for item in (Item(vars(each)) for each in listing.new(limit=None)):
                if item.created_at >= since:
                    items.append(item)
                elif not (item.fields.get("pinned") or item.fields.get("stickied")):
                    return items, False
            return items, len(items) > 0.95 * LISTING_LIMIT

        yield _patiently(lambda: newer(self.me.submissions))
        yield _patiently(lambda: newer(self.me.comments))

    def look_up(self, fullnames: Sequence[str]) -> list[Item]:
        """Reddit leaves out what it cannot show, such as a post in a community gone private."""
        return _patiently(
            lambda: [Item(vars(each)) for each in self.reddit.info(fullnames=fullnames)]
        )

    def media(self, link: str, allowed: Collection[str]) -> bytes:
        if "images" not in allowed:
            raise media.NotAllowedError("images")
        if not _is_reddits(link):
            raise BadInputError("is not on one of Reddit's own hosts")
        if self._local:
            link = self._local + urlsplit(link)._replace(scheme="", netloc="").geturl()
        deadline, content = time.monotonic() + MEDIA_SECONDS, bytearray()
        options: Any = {"redirect": False, "retries": False, "preload_content": False}
        try:
            with urllib3.request("GET", link, timeout=MEDIA_SECONDS / 2, **options) as response:
                if response.status != 200:
                    raise BadInputError(f"could not be fetched: Reddit answered {response.status}")
                media.check_size(int(response.headers.get("content-length", 0)))
                while chunk := response.read1(2**16):
                    content += chunk
                    media.check_size(len(content))
                    if time.monotonic() > deadline:
                        raise BadInputError(f"took longer than the limit of {MEDIA_SECONDS:g} s")
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            raise BadInputError(f"could not be fetched ({type(error).__name__})") from None
        return media.read(io.BytesIO(content), len(content), allowed)
