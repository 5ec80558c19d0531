"""What the readers of exports share. A part that cannot be understood costs only itself."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from firstlight.core.errors import BadInputError, Problem
from firstlight.core.layout import Cells
from firstlight.core.tables import validated
from firstlight.ingest.exports.archive import Archive
from firstlight.ingest.posts_file import Deleted, LeftOut, Offered, PartialPost, Post

_MISFITS = (AttributeError, IndexError, KeyError, TypeError, ValueError)
_UNKNOWN = "has a layout that this release does not know"

# A post's cells, something that is no post to take, or what is wrong with a row.
Found = Cells | LeftOut | Deleted | str


def timed_id(kind: str, moment: object, number: int = 1) -> str:
    return f"{kind} {moment} {number}"


@dataclass(frozen=True, repr=False)
class Reading:
    archive: Archive
    platform: str
    participant_id: str
    _repeats: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def file(
        self,
        name: str,
        entries: Callable[[], Iterable[Any]],
        convert: Callable[[Any], Iterable[Found]],
        label: str = "",
    ) -> Iterator[Offered]:
        """A place names only the file itself: the folders above it may bear a user name."""
        self.archive.claim(name)
        place = f"{self.platform} export, {label or self.archive.members[name].path.name}"
        repeats = self._repeats[name.rpartition("/")[0]]  # two exports each count from one
        try:
            for number, entry in enumerate(entries(), start=1):
                try:
                    found = list(convert(entry))
                except _MISFITS:
                    found = [_UNKNOWN]
                for each in found:
                    yield self._offered(f"{place}, item {number}", each, repeats)
        except BadInputError as error:
            yield Problem(place, str(error))
        except _MISFITS:
            yield Problem(place, _UNKNOWN)

    def _offered(self, place: str, found: Found, repeats: Counter[str]) -> Offered:
        if isinstance(found, LeftOut | Deleted):
            return found
        if isinstance(found, dict):
            if kind := found.pop("timed", None):  # it has no id, and is known by its second
                repeats[first := timed_id(kind, found["created_at"])] += 1
                found["post_id"] = timed_id(kind, found["created_at"], repeats[first])
            found |= {"participant_id": self.participant_id, "platform": self.platform}
        partial = isinstance(found, dict) and found.pop("partial", False)
        return validated(PartialPost if partial else Post, place, found)

    def deleted(self, post_id: str) -> Deleted:
        return Deleted(self.participant_id, self.platform, post_id)


@dataclass(frozen=True)
class Platform:
    """`top` matches what is read from the root of its export, and `signs` files of it in any form.

    `request` says how to get a usable one.
    """

    name: str
    read: Callable[[Reading], Iterator[Offered]]
    top: str
    signs: str
    request: str
